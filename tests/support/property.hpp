#pragma once

#include <cstdlib>

#include <boost/test/unit_test.hpp>
#include <rapidcheck.h>

namespace troupe::test {

/// Checks a RapidCheck property from a fixed seed, unless RC_PARAMS gives one.
template <class Property>
void for_all(Property property) {
  ::setenv("RC_PARAMS", "seed=1 max_success=200", 0);
  BOOST_TEST(rc::check(std::move(property)));
}

} // namespace troupe::test
