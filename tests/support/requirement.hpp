#pragma once

#include <functional>
#include <string>

#include <boost/test/unit_test.hpp>

namespace troupe::core::test {

/// A decorator for a case that needs something which a machine may lack:
///
///     BOOST_AUTO_TEST_CASE(name, *needs_program("ssh")) { ... }
///
/// If it is missing, the case does not start, and Boost.Test counts it as
/// skipped. With CI=true the case fails instead.
class requirement final : public boost::unit_test::decorator::base {
public:
  /// `find_missing` says what is missing, or gives empty text. It runs outside
  /// the case, so it cannot make assertions.
  explicit requirement(std::function<std::string()> find_missing);

  /// Gives a copy that skips the case even with CI=true, for a part that CI is
  /// not meant to have.
  requirement optional_in_ci() const;

  std::string missing() const { return find_missing_(); }

  void apply(boost::unit_test::test_unit& unit) override;
  boost::unit_test::decorator::base_ptr clone() const override;

private:
  std::function<std::string()> find_missing_;
  bool fails_in_ci_ = true;
};

/// Gives a variable of the test program's environment, or empty text.
std::string suite_variable(const std::string& name);

/// Gives the path of a program on PATH, or empty text.
std::string find_program(const std::string& name);

/// Gives the path of a file that tests/with-services makes.
std::string service_file(const std::string& name);

requirement needs_variable(const std::string& name);
requirement needs_program(const std::string& name);
requirement needs_user_namespaces();

/// The case must run under tests/with-services, and so as root. `file`, if
/// given, is the one that shows that a particular service has started.
requirement needs_services(const std::string& file = "");

/// The case needs a Python that has the official MCP SDK.
inline requirement needs_mcp_sdk() {
  return needs_variable("TROUPE_TEST_MCP_PYTHON");
}

} // namespace troupe::core::test
