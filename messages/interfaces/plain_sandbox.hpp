#pragma once

#include "messages/values/sandbox.hpp"

namespace troupe::core {

/// The least that a provider can be. The adapter builds every tool, time limits
/// and output caps on these three. They may block and throw, and `execute` is
/// called from several threads at once.
class plain_sandbox {
public:
  struct execution {
    int status = 0;
    std::string out;
    std::string err;
  };

  virtual ~plain_sandbox() = default;

  /// Gives the absolute path of the workspace, which need not exist yet.
  virtual result<std::string> provision(const sandbox_spec& spec) = 0;

  /// Runs a script of up to 100 KB with `sh`, with no input and no time limit.
  /// It prints only ASCII, and under 2 MB of it. An error means that the
  /// sandbox is lost.
  virtual result<execution> execute(const std::string& script) = 0;

  /// Ends every process, and so every `execute` that still waits. Called after
  /// any `provision`, a failed one too. An error should say how to reclaim it.
  virtual result<void> shutdown() = 0;
};

using plain_sandbox_maker = std::function<std::unique_ptr<plain_sandbox>()>;

} // namespace troupe::core
