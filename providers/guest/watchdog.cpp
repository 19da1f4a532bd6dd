#include "providers/guest/watchdog.hpp"

#include <chrono>
#include <climits>
#include <cstdio>

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "messages/values/snapshot.hpp"
#include "providers/guest/confinement.hpp"
#include "providers/guest/folder.hpp"
#include "providers/guest/namespaces.hpp"
#include "providers/guest/process_tree.hpp"
#include "providers/guest/server.hpp"
#include "providers/guest/watchdog_config.hpp"
#include "providers/io/spawn.hpp"

namespace troupe::core::guest {
namespace {

/// Deletes a sandbox's folder, and those of its snapshots beside it.
void remove_with_forks(const std::string& folder) {
  const auto name = folder.substr(folder.rfind('/') + 1);
  const auto above = open_folder(
      AT_FDCWD, folder.substr(0, folder.size() - name.size()) + ".");
  for (const auto& entry : entries_of(above))
    if (entry.first.starts_with(name + std::string{fork_mark}))
      remove_tree(above.get(), entry.first);
  remove_tree(AT_FDCWD, folder);
}

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

/// What `docker run` and its like exit with when they could start nothing.
constexpr int exit_not_started = 125;

/// What a shell exits with when it cannot run a command.
constexpr int exit_cannot_run = 127;

void print_errno(const std::string& what) {
  write_all(STDERR_FILENO, what + ": " + reason() + "\n");
}

std::string real_path_of(const std::string& path) {
  std::array<char, PATH_MAX> real{};
  return ::realpath(path.c_str(), real.data()) ? real.data() : path;
}

class watchdog {
public:
  explicit watchdog(descriptor parent_pipe, descriptor lease = {})
      : parent_pipe_(std::move(parent_pipe)), lease_(std::move(lease)) {
    // The name avoids "troupe", or `pkill -9 troupe` would end the watchdog
    // too.
    ::prctl(PR_SET_NAME, wire::watchdog_name);
    sigset_t signals;
    sigfillset(&signals);
    ::sigprocmask(SIG_SETMASK, &signals, nullptr);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    child_ended_ =
        descriptor{::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK)};
    for (const int file : {parent_pipe_.get(), lease_.get()})
      ::fcntl(file, F_SETFD, FD_CLOEXEC);
  }

  int run() {
    while (!config_ && parent_pipe_)
      read_parent_pipe();
    if (!config_)
      return clean_up(early_cleanup_.config, true);
    if (config_->lease.empty())
      lease_ = {};
    restore_file_limit();
    if (config_->foreign)
      return watch_foreign_program();
    bool gone = true;
    if (config_->start.empty())
      watch_forked_guest(guest_mode::bare);
    else
      gone = watch_launcher();
    return clean_up(*config_, gone);
  }

  void run_remotely(wire::watchdog_config given) {
    config_ = std::move(given);
    watch_forked_guest(guest_mode::remote);
  }

private:
  /// Commands inherit the limit, and some break on a large one.
  void restore_file_limit() const {
    if (rlimit limit{};
        config_->open_files > 0 && ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
      limit.rlim_cur = config_->open_files;
      ::setrlimit(RLIMIT_NOFILE, &limit);
    }
  }

  int clean_up(const wire::watchdog_config& given, bool gone) const {
    for (const auto& path : given.discard)
      std::remove(path.c_str());
    if (!parent_pipe_ && !is_dismissed_ && !given.if_orphaned.empty())
      remove_with_forks(given.if_orphaned);
    if (!gone)
      return wire::exit_unconfirmed;
    for (const auto& path : given.lease)
      ::unlink(path.c_str());
    return 0;
  }

  void watch_forked_guest(guest_mode without_namespaces) {
    const auto& scratch = config_->scratch;
    ::mkdir(scratch.c_str(), 0700);
    if (::chdir(config_->folder.c_str()) != 0)
      print_errno("cannot enter " + config_->folder);
    else if (const pid_t guest = fork_guest(without_namespaces); guest < 0)
      print_errno("cannot start the guest");
    else
      supervise(guest, 2s);
    kill_descendants();
    remove_tree(AT_FDCWD, scratch);
  }

  pid_t fork_guest(guest_mode where) {
    // If the guest is killed, its commands become the watchdog's children.
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    const auto& confined = config_->confined;
    auto scratch = real_path_of(config_->scratch);
    pid_t guest =
        config_->try_namespaces
            ? fork_into_namespaces(confined ? scratch : "", config_->overlays)
            : -1;
    const bool in_namespaces = guest >= 0;
    if (!in_namespaces && config_->overlays.empty())
      guest = ::fork();
    if (guest != 0)
      return guest;
    parent_pipe_ = {};
    lease_ = {};
    child_ended_ = {};
    if (confined) {
      scratch = in_namespaces ? "/tmp" : scratch;
      ::setenv("HOME", scratch.c_str(), 1);
      ::setenv("TMPDIR", scratch.c_str(), 1);
      if (const auto done = confine(*confined, scratch, in_namespaces); !done) {
        write_all(STDERR_FILENO, done.error().message + "\n");
        ::_exit(1);
      }
    }
    // On another machine the scratch folder also holds the guest's program.
    if (where == guest_mode::remote)
      ::mkdir(scratch.append("/tmp").c_str(), 0700);
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    ::_exit(serve({in_namespaces ? guest_mode::namespaces : where, scratch}));
  }

  bool watch_launcher() {
    const pid_t launcher = start(config_->start, {0, 1, 2});
    if (launcher < 0) {
      print_errno("cannot run " + config_->start.front());
      return true;
    }
    const auto status =
        supervise(launcher, std::chrono::seconds{config_->grace_seconds});
    if (status == 0 || config_->remove.empty())
      return true;
    // A request to create may still be on its way when its sender is killed.
    const bool may_yet_appear = !status && !serving_;
    const int code = status.value_or(0);
    const bool never_started =
        !serving_ && (code == 1 || code == exit_not_started);
    bool removed = false;
    for (int attempt = 0; attempt < 4; ++attempt) {
      ::usleep(static_cast<useconds_t>(attempt * 250'000));
      const auto removal = remove();
      removed = removal == 0;
      if (never_started || (removed && !may_yet_appear))
        return true;
      if (!removal)
        break;
    }
    return removed;
  }

  int watch_foreign_program() {
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    const auto& folder = config_->folder;
    if (!folder.empty() && ::chdir(folder.c_str()) != 0) {
      print_errno("cannot enter " + folder);
      return exit_cannot_run;
    }
    const pid_t program = start(config_->start, {0, 1, 2});
    if (program < 0) {
      print_errno("cannot run " + config_->start.front());
      return exit_cannot_run;
    }
    const auto status = supervise(program, 2s);
    kill_descendants();
    return status.value_or(128 + SIGKILL);
  }

  /// Runs the `remove` command. Returns nothing if it hangs or cannot be run.
  std::optional<int> remove() {
    const int null = null_.get();
    const pid_t remover = start(config_->remove, {null, null, null});
    return remover > 0 ? wait_for(remover, clock::now() + 10s) : std::nullopt;
  }

  static pid_t start(const std::vector<std::string>& command,
                     std::initializer_list<int> streams) {
    return spawn_process(command.front().c_str(), c_strings(command).data(),
                         environ, streams);
  }

  /// Waits for the child that holds the guest's stream. Once the parent pipe
  /// has closed, the child has `grace` to end by itself, or less if it never
  /// served.
  std::optional<int> supervise(pid_t child, clock::duration grace) {
    ::dup2(null_.get(), STDIN_FILENO);
    ::dup2(null_.get(), STDOUT_FILENO);
    while (parent_pipe_) {
      if (const auto status = status_of(child))
        return status;
      wait_for_event(-1);
      if (ignores_its_stop_request(child)) {
        // The child's stream stays open, so only a signal tells it to end.
        ::kill(child, SIGTERM);
        parent_pipe_ = {};
      }
    }
    if (config_->foreign) {
      // A foreign program may not exit at the end of its input.
      if (const auto status = status_by(child, clock::now() + 1s))
        return status;
      ::kill(-child, SIGTERM);
    }
    return wait_for(child, clock::now() + (serving_ ? grace : 2s));
  }

  /// Whether someone has asked for a release and the owner, being stopped or
  /// stuck, does not read the request.
  bool ignores_its_stop_request(pid_t child) {
    const auto is_asked = [this] {
      pollfd line{lease_.get(), POLLIN, 0};
      return ::poll(&line, 1, 0) > 0;
    };
    const auto has_ended = [child] {
      siginfo_t ended{};
      return ::waitid(P_PID, static_cast<id_t>(child), &ended,
                      WEXITED | WNOHANG | WNOWAIT) != 0 ||
             ended.si_pid != 0;
    };
    for (const auto deadline = clock::now() + 1s;
         parent_pipe_ && is_asked() && !has_ended(); wait_for_event(20))
      if (clock::now() > deadline)
        return true;
    return false;
  }

  std::optional<int> status_by(pid_t child, clock::time_point deadline) {
    while (clock::now() < deadline) {
      if (const auto status = status_of(child))
        return status;
      wait_for_event(100);
    }
    return std::nullopt;
  }

  /// Returns nothing if the child had to be killed at the deadline.
  std::optional<int> wait_for(pid_t child, clock::time_point deadline) {
    if (const auto status = status_by(child, deadline))
      return status;
    ::kill(-child, SIGKILL);
    ::kill(child, SIGKILL);
    ::waitpid(child, nullptr, 0);
    return std::nullopt;
  }

  /// The child's status, if it has ended. Adopted processes are reaped on the
  /// way.
  static std::optional<int> status_of(pid_t child) {
    int status = 0;
    for (pid_t reaped = 0; reaped != child;) {
      reaped = ::waitpid(-1, &status, WNOHANG);
      if (reaped <= 0)
        return std::nullopt;
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }

  void wait_for_event(int most_ms) {
    std::array<pollfd, 3> watched{
        {{child_ended_.get(), POLLIN, 0},
         {parent_pipe_.get(), POLLIN, 0},
         {most_ms < 0 ? lease_.get() : -1, POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), most_ms);
    signalfd_siginfo signal{};
    std::ignore = ::read(child_ended_.get(), &signal, sizeof signal);
    if (watched[1].revents != 0)
      read_parent_pipe();
  }

  void read_parent_pipe() {
    std::array<char, 4096> buffer{};
    const auto size = ::read(parent_pipe_.get(), buffer.data(), buffer.size());
    const auto note = [this](wire::watchdog_message message) {
      if (auto* given = std::get_if<wire::watchdog_config>(&message))
        config_ = std::move(*given);
      else if (auto* early = std::get_if<wire::early_cleanup>(&message))
        early_cleanup_ = std::move(*early);
      else if (std::holds_alternative<wire::serving>(message))
        serving_ = true;
      else
        is_dismissed_ = true;
    };
    if (size <= 0 ||
        !messages_.feed({buffer.data(), static_cast<std::size_t>(size)}, note))
      parent_pipe_ = {};
  }

  descriptor parent_pipe_;
  descriptor lease_;
  descriptor null_{::open("/dev/null", O_RDWR | O_CLOEXEC)};
  descriptor child_ended_;
  wire::frame_reader<wire::watchdog_message> messages_;
  wire::early_cleanup early_cleanup_;
  std::optional<wire::watchdog_config> config_;
  bool serving_ = false;
  bool is_dismissed_ = false;
};

} // namespace

int run_remote_watchdog(const std::string& scratch,
                        const std::string& workdir) {
  // This parent pipe never closes. Here only the guest's own stream shows that
  // the host has gone.
  pipe_ends parent_pipe;
  watchdog{std::move(parent_pipe.reading)}.run_remotely(
      {.folder = workdir, .scratch = scratch});
  return 0;
}

int run_watchdog() {
  // The host may hold descriptors that it never marked close-on-exec.
  constexpr int first_inherited = wire::lease_descriptor + 1;
  if (::syscall(SYS_close_range, first_inherited, ~0U, 0) != 0)
    for (int inherited = first_inherited; inherited < 1024; ++inherited)
      ::close(inherited);
  return watchdog{descriptor{wire::parent_pipe_descriptor},
                  descriptor{wire::lease_descriptor}}
      .run();
}

} // namespace troupe::core::guest
