#pragma once

// What an application can ask of a `sandbox`, and what it answers.
//
// A path is relative to the workspace, or absolute, and may name whatever the
// sandbox's commands can reach. A `user` is a name or a number, perhaps with
// `:GROUP`; empty text means the sandbox's own. Every string holds exact bytes.

#include <functional>
#include <memory>
#include <stop_token>
#include <variant>

#include <troupe/values.hpp>

namespace troupe {

class sandbox;

/// How a command ended.
enum class ending : std::uint8_t {
  exited,
  signalled,
  timed_out,
  out_of_memory
};

/// The exit status and output of a command.
struct execution {
  /// After a signal, this is 128 plus its number. A command that passed its
  /// time or its memory was killed with signal 9.
  int exit_status = 0;
  std::string out{};
  std::string err{};
  troupe::ending ending = troupe::ending::exited;
  /// The bytes that `max_output` cut from the middle of each stream.
  std::uint64_t out_left_out = 0;
  std::uint64_t err_left_out = 0;
};

/// A `timeout` that never passes.
inline constexpr duration no_timeout = duration::max();

/// A program to run. Set either `words` or `script`.
struct command {
  /// A program, found on `PATH`, and its arguments. No shell reads them. As in
  /// a shell, a missing program exits with 127.
  std::vector<std::string> words{};
  std::string script{}; ///< For the sandbox's `shell`.
  std::string input{};
  std::string cwd{};
  std::map<std::string, std::string> env{};
  std::string user{};
  /// Then the command and all that it started are killed. The default is the
  /// provider's `timeout` for `exec`, and none for `spawn`.
  std::optional<duration> timeout{};
  /// The most that `exec` keeps of each stream: half from its start, and half
  /// from its end. The default is 16 MiB, or a sixteenth of a smaller
  /// `memory_mb` than 256.
  std::optional<std::uint64_t> max_output{};
};

struct terminal_size {
  std::uint16_t rows = 24;
  std::uint16_t columns = 80;
};

/// Describes what a path leads to.
struct file_info {
  /// A link that leads nowhere is `other`.
  enum class kind : std::uint8_t { file, folder, other };

  std::string name{};
  kind is = kind::file;
  bool is_link = false;
  std::uint64_t size = 0;
  std::filesystem::perms permissions{};
  std::chrono::system_clock::time_point modified{};
};

/// What a `process` has printed since the last read.
struct process_output {
  std::string out{};
  std::string err{};
  /// Set with the last output. Its own `out` and `err` are empty.
  std::optional<execution> ended{};
};

/// A running command of a sandbox. Copies refer to the same process, which is
/// killed when the last goes. One thread may write while another reads.
class process {
public:
  /// Waits until the process's pipe has taken all the bytes.
  expected<void> write(std::string bytes, const std::stop_token& stop = {});
  expected<void> close_input();

  /// Waits for some output, or for the end. A process whose output is not read
  /// is held up.
  expected<process_output> read(const std::stop_token& stop = {});

  /// Signals the process's group. Signal 9 reaches all that it started.
  expected<void> signal(int number);
  expected<void> resize(terminal_size size);

private:
  friend core::private_access;
  struct parts;
  std::shared_ptr<parts> parts_;
};

/// Each call as a value, for `sandbox::submit` and for the sandbox's actor.
/// `sandbox` and `process` describe them, under the same names.
namespace calls {

struct start {
  using answer = void;
};

struct stop {
  using answer = void;
};

struct exec {
  using answer = execution;
  troupe::command command{};
};

struct read_file {
  using answer = std::string;
  std::string path{};
  std::optional<std::uint64_t> max_bytes{};
  std::string user{};
};

struct write_file {
  using answer = void;
  std::string path{};
  std::string content{};
  std::string user{};
};

struct stat {
  using answer = file_info;
  std::string path{};
};

struct list {
  using answer = std::vector<file_info>;
  std::string path{};
};

struct make_folder {
  using answer = void;
  std::string path{};
};

struct remove {
  using answer = void;
  std::string path{};
};

struct copy_in {
  using answer = void;
  std::filesystem::path from{};
  std::string to{};
};

struct copy_out {
  using answer = void;
  std::string from{};
  std::filesystem::path to{};
  std::optional<std::uint64_t> max_bytes{};
};

struct fork {
  using answer = std::vector<sandbox>;
  std::size_t count = 1;
};

struct spawn {
  using answer = process;
  troupe::command command{};
  std::optional<terminal_size> terminal{};
};

struct write {
  using answer = void;
  process to{};
  std::string bytes{};
  bool closes_input = false;
};

struct read {
  using answer = process_output;
  process from{};
};

struct signal {
  using answer = void;
  process to{};
  int number = 0;
};

struct resize {
  using answer = void;
  process of{};
  terminal_size size{};
};

using any = std::variant<start, stop, exec, read_file, write_file, stat, list,
                         make_folder, remove, copy_in, copy_out, fork, spawn,
                         write, read, signal, resize>;

/// `std::monostate` stands for `void`.
using any_answer = std::variant<std::monostate, execution, std::string,
                                file_info, std::vector<file_info>,
                                std::vector<sandbox>, process, process_output>;

/// Gives the answer the type that its call promises.
template <class Call>
expected<typename Call::answer> typed(expected<any_answer> given) {
  if (!given)
    return tl::unexpected<error>{std::move(given.error())};
  if constexpr (std::is_void_v<typename Call::answer>)
    return {};
  else
    return std::get<typename Call::answer>(std::move(*given));
}

} // namespace calls

} // namespace troupe
