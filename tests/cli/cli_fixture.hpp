#pragma once

#include <memory>

#include "tests/cli/fake_service.hpp"
#include "tests/cli/process_runner.hpp"
#include "tests/cli/provider_case.hpp"
#include "tests/cli/provider_setup.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/model_server.hpp"

namespace troupe::core::test {

/// Runs the real troupe in a folder of its own, against a model on loopback.
class cli_fixture : public process_runner {
public:
  cli_fixture();
  ~cli_fixture();

  /// Chooses the provider of `flow`, which is otherwise `local`. It fails if
  /// that provider is missing here: PROVIDER_TEST_CASE calls it only if not.
  void use(const std::string& provider);

  /// Gives a workflow on the chosen provider. `steps` and `settings` are in
  /// YAML's flow style.
  std::string flow(const std::string& steps,
                   const std::string& settings = "") const;

  /// Starts troupe with these arguments, under `wrapper`.
  void start_troupe(words arguments);

  /// Runs troupe with these arguments to its end.
  process_result troupe(words arguments);

  /// Runs another troupe from another folder, while the first may be running.
  process_result troupe_meanwhile(words arguments);

  /// Saves the workflow as flow.yaml, and starts `troupe run` on it.
  void start(const std::string& yaml, const words& options = {});

  /// Runs the workflow to its end.
  process_result run(const std::string& yaml, const words& options = {});

  /// Gives the output of a run that must succeed, less its last newline.
  std::string output_of(const std::string& yaml, const words& options = {});

  /// Gives what an agent is shown when it makes these calls, one a turn.
  words results_of(const std::vector<std::pair<std::string, value>>& wanted,
                   const std::string& settings = "");

  /// Starts `troupe serve` in this folder, and gives the settings of a client.
  std::string serve(const std::string& yaml,
                    const std::string& host = "127.0.0.1");

  /// Stops `server`, if there is one. Its sandbox outlives the run, so what
  /// the sandbox held can be checked only after this.
  void stop_server();

  std::filesystem::path state();
  std::filesystem::path last_run();
  bool holds_a_lease();
  bool state_holds(std::string_view text);

  /// Whether runs have left no lease, and no file but their journals.
  bool kept_nothing();

  /// Gives what the chosen provider's docker, podman or kubectl prints, or
  /// empty text if it uses none of them.
  std::string engine(words arguments);

  /// Waits for the id of the one running container. An engine may start a
  /// container's commands before it lists the container as running.
  std::string running_container();

  /// Gives the ids of the sandboxes that the chosen engine or fake still has.
  std::string sandboxes_left();

  std::shared_ptr<cli_fixture> server;   ///< `remote` attaches to this.
  std::shared_ptr<fake_service> service; ///< A hosted provider calls this.
  model_server model;
  words wrapper; ///< troupe is run under this command, if there is one.

private:
  provider_setup setup_;
};

/// Gives the call that runs a command, for `results_of`.
inline std::pair<std::string, value> sh(const std::string& command) {
  return {"execute_command", {{"command", command}}};
}

} // namespace troupe::core::test
