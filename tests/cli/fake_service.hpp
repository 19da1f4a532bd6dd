#pragma once

#include <map>
#include <string>
#include <vector>

#include "messages/values/value.hpp"
#include "providers/io/descriptor.hpp"

namespace troupe::core::test {

/// One of tests/fakes, running until this is destroyed. It needs root.
class fake_service {
public:
  /// `rate` multiplies the vendor's rate limits, in the fake and in troupe.
  explicit fake_service(const std::string& vendor, int rate = 1000);
  fake_service(const fake_service&) = delete;
  fake_service& operator=(const fake_service&) = delete;
  ~fake_service();

  /// Calls of tests/fakes/control.py. Any thread may make them.
  value get(const std::string& path) const;
  void post(const std::string& path, const value& body = value::object()) const;

  /// After `skip` calls of `action`, the next `count` fail. -1 is for ever.
  void inject(const std::string& action, const std::string& kind, int count = 1,
              int skip = 0) const;

  /// The log of one action, such as create or exec, without bodies.
  std::vector<value> calls_of(std::string_view action) const;

  /// Those that are alive and that no other program made.
  std::vector<value> sandboxes() const;

  std::map<std::string, std::string> variables; ///< They point troupe here.
  std::vector<std::string> secrets;             ///< Names among `variables`.

private:
  value call(const std::string& path, const std::string& body) const;

  descriptor lifeline_;
  pid_t process_ = -1;
  std::string control_;
};

} // namespace troupe::core::test
