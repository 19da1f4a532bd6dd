#pragma once

#include <cstdlib>

#include <boost/test/unit_test.hpp>
#include <rapidcheck.h>

namespace troupe::core::test {

/// Checks a RapidCheck property from a fixed seed, unless RC_PARAMS gives one.
template <class Property>
void for_all(Property property) {
  ::setenv("RC_PARAMS", "seed=1 max_success=200", 0);
  const bool held = rc::check(std::move(property));
  BOOST_TEST(held);
}

} // namespace troupe::core::test
