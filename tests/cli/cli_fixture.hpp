#pragma once

#include <map>
#include <memory>

#include <boost/test/data/test_case.hpp>

#include "tests/cli/fake_service.hpp"
#include "tests/cli/places.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/model_server.hpp"
#include "tests/support/scratch.hpp"
#include "tests/support/skip.hpp"

namespace troupe::core::test {

using words = std::vector<std::string>;

inline constexpr const char* test_image = "troupe-test:1";

struct ran {
  int status = 0; ///< Negative if a signal ended it.
  std::string out;
  std::string err;
};

/// Runs the real program in a folder of its own, against a model on loopback.
class user {
public:
  user();
  ~user();

  /// Chooses the provider of `flow`. False, after saying that the test is
  /// skipped, if it does not work here; with CI=true that is a failure.
  /// TROUPE_TEST_ONLY, if set, names the one place that is not passed over;
  /// `kubernetes` is passed over otherwise.
  bool use(const std::string& place);

  /// As `use`, for a test that watches the sandbox's processes or its service
  /// from outside, which a live service does not allow.
  bool use_in_sight(const std::string& place);

  /// A flow on the chosen provider. `steps` and `settings` are in flow style.
  std::string flow(const std::string& steps,
                   const std::string& settings = "") const;

  /// Saves the flow and starts `troupe run` on it, in a session of its own.
  void start(const std::string& yaml, const words& options = {});
  void start_program(words command);
  ran wait();

  ran run(const std::string& yaml, const words& options = {});
  ran troupe(words arguments);

  /// The output of a run that must succeed, less its last newline.
  std::string output_of(const std::string& yaml, const words& options = {});

  /// What an agent is shown when it makes these calls, one a turn.
  words results_of(const std::vector<std::pair<std::string, value>>& wanted,
                   const std::string& settings = "");

  /// Runs another troupe from another folder, while the first may be running.
  ran troupe_meanwhile(words arguments);

  void kill_when(const std::function<bool()>& holds);

  std::filesystem::path state();
  std::filesystem::path last_run();
  bool holds_a_lease();
  bool state_holds(std::string_view text);

  /// Whether runs have left no lease, and no file but their journals.
  bool kept_nothing();

  /// What the container engine prints; nothing unless one was chosen.
  std::string docker(words arguments);

  /// The ids of the sandboxes that the chosen engine or fake still has.
  std::string sandboxes_left();

  /// Starts `troupe serve` in this folder, and gives the settings of a client.
  std::string serve(const std::string& yaml,
                    const std::string& host = "127.0.0.1");

  /// Ends a sandbox that outlives the run, so that what it held can be checked.
  void stop_its_server();

  std::shared_ptr<user> server;          ///< Of `remote`.
  std::shared_ptr<fake_service> service; ///< Of a hosted place, unless live.
  scratch folder;
  model_server model;
  std::map<std::string, std::string> variables;
  words wrapper;        ///< A command that troupe is run under.
  std::string terminal; ///< If set, it is troupe's terminal and its input.
  pid_t process = -1;

private:
  bool use_service();

  std::string provider_ = "local";
  std::string settings_; ///< That the provider needs.
  std::string engine_;
  const char* program_ = TROUPE_PROGRAM;
};

inline std::pair<std::string, value> sh(const std::string& command) {
  return {"execute_command", {{"command", command}}};
}

/// Whether the test runs under `with-services`, and `file` shows that one of
/// them has started. If not, it is skipped.
bool has_services(const std::string& file = "");

/// A terminal for troupe to be started from.
class pseudo_terminal {
public:
  pseudo_terminal();

  void type(std::string_view keys);

  /// Reads on until `text` has been shown once more.
  bool shows(std::string_view text);

  std::string name;

private:
  descriptor master_;
  descriptor held_open_;
  std::string unread_;
};

} // namespace troupe::core::test
