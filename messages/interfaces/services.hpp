#pragma once

#include "messages/interfaces/catalogue.hpp"
#include "messages/interfaces/sandbox_port.hpp"
#include "messages/interfaces/sandbox_provider.hpp"

namespace troupe::core {

class hosted_loops;

/// Everything through which a run reaches the outside world. Tests put fakes
/// here.
struct services {
  core::catalogue catalogue;
  std::shared_ptr<core::executor> executor;
  std::function<std::shared_ptr<sandbox_provider>(const std::string&)> provider;
  std::function<result<std::shared_ptr<model>>(const model_choice&)> model_for;
  std::function<std::shared_ptr<tool_server>(mcp_settings)> server_for;
  std::function<std::shared_ptr<sandbox_provider>(plain_sandbox_maker)> adapt;
  std::function<std::optional<std::string>(const std::string&)> host_variable;
  std::function<result<std::shared_ptr<hosted_loops>>(sandbox_spec)> loops_for;
  /// Lets `troupe exec` reach the run in this folder, while the result is held.
  /// An actor may call this.
  std::function<std::shared_ptr<void>(const std::filesystem::path&,
                                      port_finder)>
      take_commands;
};

} // namespace troupe::core
