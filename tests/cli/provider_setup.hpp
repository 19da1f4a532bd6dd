#pragma once

#include "tests/cli/process_runner.hpp"

namespace troupe::core::test {

/// Every engine of tests/with-services and tests/with-cluster has this image.
inline constexpr const char* test_image = "troupe-test:1";

/// What troupe must be given to run on one entry of a `provider_list`.
struct provider_setup {
  std::string name = "local"; ///< This is the value of `run_on`.
  std::string settings; ///< Each of these keys of `sandbox` ends in a comma.
  std::map<std::string, std::string> variables;
  words wrapper;      ///< troupe is run under this command, if there is one.
  std::string engine; ///< This is docker, podman or kubectl, if it uses one.
  std::string program = TROUPE_PROGRAM;
};

/// Prepares `folder`, where troupe will be started, and gives the setup. A
/// server or a fake that the provider talks to is the caller's to start.
provider_setup set_up_provider(const std::string& provider,
                               const std::filesystem::path& folder);

} // namespace troupe::core::test
