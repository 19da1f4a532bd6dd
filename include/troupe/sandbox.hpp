#pragma once

// The types that say where tools run: providers, sandboxes and their settings.

#include <memory>
#include <optional>
#include <stop_token>

#include <troupe/calls.hpp>

namespace troupe {

class runtime;

/// The sandbox that a provider is asked to make. The provider must honour every
/// field, or fail.
struct sandbox_request {
  std::string name{}; ///< A unique name that is safe to give to a container.
  std::optional<std::string> image{};
  std::optional<double> cpu{};
  std::optional<std::uint64_t> memory_mb{};
  bool network = true;
  /// The provider may end a sandbox that has had no `execute` for this long.
  duration ttl{};
  /// A stop is requested once the sandbox is no longer wanted.
  std::stop_token stop{};
};

struct execute_request {
  std::string sandbox{}; ///< The `name` from the `sandbox_request`.
  std::string script{};
};

struct shutdown_request {
  std::string sandbox{}; ///< The `name` from the `sandbox_request`.
};

/// Derive from this class to supply your own kind of sandbox. troupe builds
/// every tool, time limit and file transfer on these three methods. They may
/// block and throw, and are called from several threads at once.
class sandbox_provider {
public:
  virtual ~sandbox_provider() = default;

  /// Creates a sandbox and returns the absolute path of its workspace, which
  /// need not exist yet. If this call is still running 3 s after
  /// `request.stop`, the run ends without confirming the sandbox's removal, and
  /// `shutdown` follows whenever this call returns.
  virtual expected<std::string> provision(const sandbox_request& request) = 0;

  /// Runs a script of up to 100 KB with `sh`, with no input and no time limit.
  /// The script prints only ASCII, and under 2 MB of it. Returning an error
  /// means that the sandbox is lost.
  virtual expected<execution> execute(const execute_request& request) = 0;

  /// Ends every process in the sandbox, and so every `execute` that is still
  /// waiting. troupe calls this after every `provision`, even a failed one. An
  /// error should say how to reclaim the sandbox.
  virtual expected<void> shutdown(const shutdown_request& request) = 0;
};

/// Which tools an agent gets.
enum class mode : std::uint8_t {
  sandbox,   ///< Every tool, except your own that touch the host.
  local_dev, ///< Every tool.
  off,       ///< Only your own tools.
};

/// Whether a model's commands may name paths outside the workspace.
enum class command_policy : std::uint8_t { open, workdir };

/// Whether a model's commands and writes wait for approval. `automatic` is
/// spelt `auto` in a file.
enum class approval : std::uint8_t { automatic, prompt };

/// How a branch gets its workspace. `automatic` is spelt `auto` in a file.
enum class fork_mode : std::uint8_t { automatic, overlay, copy };

/// The packages to install when a sandbox starts.
struct packages {
  std::vector<std::string> apt{};
  std::vector<std::string> pip{};
  std::vector<std::string> npm{};
};

/// A provider and its settings. It matches `run_on` and the `sandbox` mapping
/// of a file. Set either `name` or `own`.
struct provider {
  std::string name{}; ///< A built-in provider, such as `docker`.
  std::shared_ptr<sandbox_provider> own{}; ///< A provider of your own.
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
  std::string pod_namespace{}; ///< Means `namespace` in a file.
  std::string runtime_class{};
  std::map<std::string, std::string> node_selector{};
  std::map<std::string, std::string> resources{};
  std::optional<duration> deadline{};
  std::optional<duration> schedule_timeout{};
  std::string address{};
  std::filesystem::path certificates{};
  std::string shell{}; ///< Runs commands. By default `/bin/sh`.
  /// A file of the workspace to add to agents' system prompts.
  std::string instructions{};
  std::string user{};
  std::vector<std::string> start{}; ///< Commands that start services.
  fork_mode fork = fork_mode::automatic;
  bool cache = false;
  std::vector<std::string> cache_key{};
  std::map<std::string, std::string> secrets{};
  /// The list that `network` may be in a file. Leave `network` itself unset.
  std::vector<std::string> allowed_hosts{};
  std::optional<bool> setup_network{};
  std::vector<std::string> setup_hosts{}; ///< The same, for `setup_network`.
  std::string server_name{};
  /// Further keys, as a file's `sandbox` mapping has them, for a program that
  /// has its settings as data. They replace the fields above.
  value keys{};
};

/// The names of the built-in providers.
std::vector<std::string> provider_names();

/// A sandbox that your application owns. Runs of its runtime may share it, even
/// at the same time, and it outlives them.
///
/// The first call creates the sandbox. The sandbox ends when you call `stop`,
/// when its last copy or its runtime is destroyed, or after `ttl` with no call
/// and no run. Any thread may use a sandbox. Its methods block, but for
/// `submit`, so an actor uses `make_actor` of <troupe/caf.hpp>. A stop token
/// cancels a call.
class sandbox {
public:
  sandbox(runtime& owner, provider settings);

  /// Creates the sandbox now. After the sandbox has ended, only `start` creates
  /// a new, empty one. Every other call then fails and says how the sandbox
  /// ended.
  expected<void> start();

  /// Waits for all calls made so far, and copies out the files that `collect`
  /// names.
  expected<void> flush();

  /// Cancels open calls, copies out the files that `collect` names, and returns
  /// once the sandbox is gone.
  expected<void> stop();

  /// Writes files, by their paths in the workspace. Each file is written whole
  /// or not at all.
  expected<void> add_files(const std::map<std::string, std::string>& files);

  /// Deletes files or folders. A path that does not exist is not an error.
  expected<void> delete_files(const std::vector<std::string>& paths);

  /// Runs code in `python`, `sh`, `bash` or `javascript`. A non-zero exit
  /// status is not an error, but running past the provider's `timeout` is.
  expected<execution> execute_code(const std::string& code,
                                   std::string_view language = "python");

  /// Runs a command until it ends. Neither an exit status nor a timeout is an
  /// error.
  expected<execution> exec(command what, const std::stop_token& stop = {});

  /// Starts a command whose input and output pass while it runs, in a terminal
  /// if one is given. Its `input` must be empty.
  expected<process> spawn(command what,
                          std::optional<terminal_size> terminal = {});

  /// Reads a whole file, or fails if it has more than `max_bytes`.
  expected<std::string> read_file(std::string path,
                                  std::optional<std::uint64_t> max_bytes = {},
                                  std::string user = {});

  /// Writes a file, and makes the folders above it. It appears whole or not at
  /// all, wherever the file can be replaced without changing its owner or its
  /// other names.
  expected<void> write_file(std::string path, std::string content,
                            std::string user = {});

  expected<file_info> stat(std::string path);

  /// Lists a folder, in the order of the names' bytes.
  expected<std::vector<file_info>> list(std::string path = ".");

  /// Makes a folder and those above it, unless they exist.
  expected<void> make_folder(std::string path);

  /// Deletes a file, a link, or a folder and all in it. The workspace and the
  /// folders above it are refused as `invalid`.
  expected<void> remove(std::string path);

  /// These two copy a file to the path `to`, or what a folder holds into the
  /// folder `to`. They keep modes, and the links inside a folder.
  expected<void> copy_in(std::filesystem::path from, std::string to,
                         const std::stop_token& stop = {});
  expected<void> copy_out(std::string from, std::filesystem::path to,
                          std::optional<std::uint64_t> max_bytes = {},
                          const std::stop_token& stop = {});

  /// Starts a new sandbox from this one's files as they are now, as a private
  /// branch starts. It lives on if this one ends, and cannot be started again
  /// once it has ended itself.
  expected<sandbox> fork();

  /// Starts several from one snapshot.
  expected<std::vector<sandbox>> fork(std::size_t count);

  /// The name that `troupe ps` shows. It is empty if the settings are wrong.
  std::string id() const;

  /// Once the sandbox has ended, gives what a run would have warned of, such as
  /// files of the image that the workspace covered.
  std::vector<std::string> warnings() const;

  /// Starts a call and returns at once, with a function that cancels it. `then`
  /// is called once, on any thread, perhaps before this returns, and must not
  /// block. Calls start in the order of their submission, but one that moves
  /// over 512 KiB or copies is made of several, between which others may start.
  /// So is a `start` after the sandbox has ended.
  std::function<void()>
  submit(calls::any call,
         std::function<void(expected<calls::any_answer>)> then);

  template <class Call>
  std::function<void()>
  submit(Call call, std::function<void(expected<typename Call::answer>)> then) {
    return submit(calls::any{std::move(call)},
                  [then = std::move(then)](expected<calls::any_answer> given) {
                    then(calls::typed<Call>(std::move(given)));
                  });
  }

private:
  friend core::private_access;
  struct parts;
  explicit sandbox(std::shared_ptr<parts> made) : parts_(std::move(made)) {}

  std::shared_ptr<parts> parts_;
};

/// Where something runs: a provider's name, a `provider` with settings, your
/// own `sandbox_provider`, or a `sandbox` that you own.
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

/// A `place` that may also be given as `true`, which means `subprocess`.
class code_place : public place {
public:
  using place::place;

  template <std::same_as<bool> Flag>
  code_place(Flag wanted) : place(wanted ? "subprocess" : "") {}
};

} // namespace troupe
