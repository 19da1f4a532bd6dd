#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace troupe::core::test {

/// Makes a temporary folder for one test, and deletes it afterwards.
class scratch {
public:
  scratch();
  scratch(const scratch&) = delete;
  scratch& operator=(const scratch&) = delete;
  ~scratch();

  std::filesystem::path write(const std::string& name,
                              std::string_view content) const;
  std::string read(const std::string& name) const;
  bool holds(const std::string& name) const;

  std::filesystem::path root;
};

/// Names a `sleep` command that never ends. Its processes can be told from all
/// others on this machine, inside containers too.
class endless_sleep {
public:
  endless_sleep();

  std::string command() const { return "sleep " + seconds_; }
  std::size_t running() const;

private:
  std::string seconds_;
};

} // namespace troupe::core::test
