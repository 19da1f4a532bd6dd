#pragma once

#include <map>
#include <string>
#include <vector>

#include "messages/values/value.hpp"
#include "providers/io/descriptor.hpp"

namespace troupe::core::test {

/// Runs one of tests/fakes until it is destroyed. The fake needs root to make a
/// sandbox.
class fake_service {
public:
  /// `rate` multiplies the vendor's rate limits, in the fake and in troupe.
  explicit fake_service(const std::string& vendor, int rate = 1000);
  fake_service(const fake_service&) = delete;
  fake_service& operator=(const fake_service&) = delete;
  ~fake_service();

  /// These make the calls of tests/fakes/control.py, from any thread.
  value get(const std::string& path) const;
  void post(const std::string& path, const value& body = value::object()) const;

  /// Lets `skip` calls of `action` pass, and then fails the next `count`, or
  /// all of them if `count` is -1.
  void inject(const std::string& action, const std::string& kind, int count = 1,
              int skip = 0) const;

  /// Gives the log of one action, such as create or exec, without bodies.
  std::vector<value> calls_of(std::string_view action) const;

  /// Gives the sandboxes that are alive and that no other program made.
  std::vector<value> sandboxes() const;

  std::map<std::string, std::string> variables; ///< These point troupe here.
  std::vector<std::string> secrets; ///< These variables are credentials.

private:
  value call(const std::string& path, const std::string& body) const;

  descriptor input_; ///< The fake ends when this pipe closes.
  pid_t process_ = -1;
  std::string control_;
};

} // namespace troupe::core::test
