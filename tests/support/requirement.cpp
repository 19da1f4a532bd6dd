#include "tests/support/skip.hpp"

#include <iostream>

#include <boost/test/unit_test.hpp>

#include "providers/io/environment.hpp"

namespace troupe::core::test {

bool skip(const std::string& why) {
  const auto name =
      boost::unit_test::framework::current_test_case().full_name();
  std::cout << "SKIPPED " << name << ": " << why << "\n";
  BOOST_TEST(environment::of_this_process().first_of({"CI"}) != "true", why);
  return false;
}

} // namespace troupe::core::test
