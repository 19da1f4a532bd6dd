#pragma once

// Where tools run.

#include <memory>
#include <optional>
#include <stop_token>

#include <troupe/values.hpp>

namespace troupe {

class runtime;

struct execution {
  int exit_status = 0; ///< 128 plus the signal, if one ended it.
  std::string out{};
  std::string err{};
};

/// What a provider is asked to make. It must honour all of it, or fail.
struct sandbox_request {
  std::string name{}; ///< Unique, and safe as the name of a container.
  std::optional<std::string> image{};
  std::optional<double> cpu{};
  std::optional<std::uint64_t> memory_mb{};
  bool network = true;
  /// It may end a sandbox that has had no `execute` for this long.
  duration ttl{};
  std::stop_token stop{}; ///< Set once the sandbox is no longer wanted.
};

struct execute_request {
  std::string sandbox{}; ///< The `name` that it was provisioned under.
  std::string script{};
};

struct shutdown_request {
  std::string sandbox{}; ///< The `name` that it was provisioned under.
};

/// A provider of the application's own. troupe builds every tool, time limits
/// and file transfers on these three. They may block and throw, and are called
/// from several threads at once.
class sandbox_provider {
public:
  virtual ~sandbox_provider() = default;

  /// Gives the absolute path of the workspace, which need not exist yet. If
  /// it goes on for 3 s after `request.stop`, the run ends with the sandbox
  /// unconfirmed, and `shutdown` follows whenever this returns.
  virtual expected<std::string> provision(const sandbox_request& request) = 0;

  /// Runs a script of up to 100 KB with `sh`, with no input and no time limit.
  /// It prints only ASCII, and under 2 MB of it. An error means that the
  /// sandbox is lost.
  virtual expected<execution> execute(const execute_request& request) = 0;

  /// Ends every process, and so every `execute` that still waits. Called after
  /// any `provision`, a failed one too. An error should say how to reclaim it.
  virtual expected<void> shutdown(const shutdown_request& request) = 0;
};

/// Which tools an agent gets.
enum class mode : std::uint8_t {
  sandbox,   ///< Not those of your own that touch the host.
  local_dev, ///< All.
  off,       ///< Only your own.
};

/// Whether a model's commands may name paths outside the workspace.
enum class command_policy : std::uint8_t { open, workdir };

/// Whether a model's commands and writes wait for a yes. `automatic` is a
/// file's `auto`.
enum class approval : std::uint8_t { automatic, prompt };

struct packages {
  std::vector<std::string> apt{};
  std::vector<std::string> pip{};
  std::vector<std::string> npm{};
};

/// A provider and its settings: `run_on` and the `sandbox` mapping of a file.
struct provider {
  std::string name{};                      ///< Such as `docker`,
  std::shared_ptr<sandbox_provider> own{}; ///< or else your own.
  std::optional<std::string> image{};
  std::optional<double> cpu{};
  std::optional<std::uint64_t> memory_mb{};
  std::optional<bool> pull{};
  std::optional<bool> network{};
  std::map<std::string, std::string> env{};
  std::filesystem::path seed_from{};
  std::map<std::string, std::string> files{};
  troupe::packages packages{};
  std::vector<std::string> setup{};
  std::vector<std::string> collect{};
  std::filesystem::path project{};
  std::optional<std::vector<std::string>> tools{};
  std::optional<duration> timeout{};
  std::optional<duration> ttl{};
  std::optional<std::size_t> concurrency{};
  std::optional<troupe::command_policy> command_policy{};
  std::optional<troupe::approval> approval{};
  std::optional<troupe::mode> mode{};
  std::string host{};
  std::filesystem::path ssh_config{};
  std::string workdir{};
  std::string context{};
  std::string pod_namespace{}; ///< `namespace`
  std::string runtime_class{};
  std::map<std::string, std::string> node_selector{};
  std::map<std::string, std::string> resources{};
  std::optional<duration> deadline{};
  std::optional<duration> schedule_timeout{};
  std::string address{};
  std::filesystem::path certificates{};
};

/// A sandbox that the application owns. Flows of its runtime share it, at once
/// too, and it outlives them. It is made by the first call, and ends with
/// `stop`, with its last copy, with the runtime, or after `ttl` with no call
/// and no run. Any thread may use it. Its methods block, so an actor must not.
class sandbox {
public:
  sandbox(runtime& owner, provider settings);

  /// Makes it now. After it has ended, this alone makes a new, empty one: all
  /// else fails, saying how it ended.
  expected<void> start();

  /// Waits for all calls made so far, and copies `collect` out.
  expected<void> flush();

  /// Cuts open calls short, copies `collect` out, and returns once it is gone.
  expected<void> stop();

  /// Paths are in the workspace. Each file is written whole or not at all.
  expected<void> add_files(const std::map<std::string, std::string>& files);

  /// Files or folders. One that is not there is no error.
  expected<void> delete_files(const std::vector<std::string>& paths);

  /// `language` is `python`, `sh`, `bash` or `javascript`. A non-zero exit is
  /// no error; passing `timeout` is.
  expected<execution> execute_code(const std::string& code,
                                   std::string_view language = "python");

private:
  friend core::private_access;
  struct parts;
  std::shared_ptr<parts> parts_;
};

/// A provider's name, a configured provider, your own, or a sandbox.
class place {
public:
  place() = default;
  place(const char* name) : settings_{.name = name} {}
  place(std::string name) : settings_{.name = std::move(name)} {}
  place(provider settings) : settings_(std::move(settings)) {}
  place(sandbox owned) : owned_(std::move(owned)) {}

  template <std::derived_from<sandbox_provider> Own>
  place(std::shared_ptr<Own> own) : settings_{.own = std::move(own)} {}

private:
  friend core::private_access;
  provider settings_;
  std::optional<sandbox> owned_;
};

/// A place, or `true` for `subprocess`.
class code_place : public place {
public:
  using place::place;

  template <std::same_as<bool> Flag>
  code_place(Flag wanted) : place(wanted ? "subprocess" : "") {}
};

} // namespace troupe
