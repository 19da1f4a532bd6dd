#include "tests/support/requirement.hpp"

#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <sstream>

#include <boost/make_shared.hpp>
#include <unistd.h>

namespace troupe::core::test {

namespace unit_test = boost::unit_test;

requirement::requirement(std::function<std::string()> find_missing)
    : find_missing_(std::move(find_missing)) {}

requirement requirement::optional_in_ci() const {
  auto copy = *this;
  copy.fails_in_ci_ = false;
  return copy;
}

void requirement::apply(unit_test::test_unit& unit) {
  if (fails_in_ci_ && suite_variable("CI") == "true") {
    const auto fail_if_missing = [find_missing = find_missing_] {
      if (const auto reason = find_missing(); !reason.empty())
        BOOST_FAIL("CI=true, and " << reason);
    };
    unit.p_fixtures.value.emplace_back(
        boost::make_shared<unit_test::function_based_fixture>(fail_if_missing,
                                                              [] {}));
    return;
  }
  unit.add_precondition([find_missing = find_missing_,
                         name = unit.full_name()](unit_test::test_unit_id) {
    const auto reason = find_missing();
    boost::test_tools::assertion_result met{reason.empty()};
    met.message() << reason;
    // Boost.Test logs the reason only at a level that also names every case.
    if (!reason.empty())
      std::cout << "SKIPPED " << name << ": " << reason << "\n";
    return met;
  });
}

unit_test::decorator::base_ptr requirement::clone() const {
  return boost::make_shared<requirement>(*this);
}

std::string suite_variable(const std::string& name) {
  const char* text = std::getenv(name.c_str());
  return text != nullptr ? text : "";
}

std::string find_program(const std::string& name) {
  std::istringstream path{suite_variable("PATH")};
  for (std::string folder; std::getline(path, folder, ':');)
    if (const auto file = std::filesystem::path{folder} / name;
        ::access(file.c_str(), X_OK) == 0)
      return file;
  return {};
}

std::string service_file(const std::string& name) {
  return suite_variable("TROUPE_TEST_SERVICES") + "/" + name;
}

requirement needs_variable(const std::string& name) {
  return requirement{[name] {
    return suite_variable(name).empty() ? name + " is not set" : "";
  }};
}

requirement needs_program(const std::string& name) {
  return requirement{[name] {
    return find_program(name).empty() ? name + " is not installed" : "";
  }};
}

requirement needs_user_namespaces() {
  return requirement{[] {
    return std::system("unshare -Urmpf --mount-proc true 2>/dev/null") != 0
               ? "the kernel refuses user namespaces"
               : "";
  }};
}

requirement needs_services(const std::string& file) {
  return requirement{[file]() -> std::string {
    if (suite_variable("TROUPE_TEST_SERVICES").empty())
      return "tests/with-services has started nothing";
    if (!std::filesystem::exists(service_file(file)))
      return "tests/with-services has not provided " + file;
    return {};
  }};
}

} // namespace troupe::core::test
