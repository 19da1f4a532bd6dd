#include "providers/guest/server.hpp"

#include <csignal>

#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "messages/values/overloaded.hpp"
#include "providers/guest/agent_processes.hpp"
#include "providers/guest/commands.hpp"
#include "providers/guest/file_calls.hpp"
#include "providers/guest/framing.hpp"
#include "providers/guest/host_link.hpp"
#include "providers/guest/live_processes.hpp"
#include "providers/guest/ownership.hpp"
#include "providers/guest/package_variables.hpp"
#include "providers/guest/path_calls.hpp"
#include "providers/guest/prefix_mapping.hpp"
#include "providers/guest/process_tree.hpp"
#include "providers/guest/proxy_port.hpp"
#include "providers/guest/searches.hpp"
#include "providers/guest/surroundings.hpp"
#include "providers/guest/survey.hpp"
#include "providers/guest/waits.hpp"

namespace troupe::core::guest {
namespace {

using clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

descriptor take_signals() {
  sigset_t all;
  sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  // Commands would inherit a signal that the guest's parent has ignored.
  for (int number = 1; number < NSIG; ++number)
    std::signal(number, SIG_DFL);
  return descriptor{::signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK)};
}

class server {
public:
  server(const guest_options& options, std::optional<account> user)
      : where_(options.where), scratch_(options.scratch),
        user_(std::move(user)) {
    for (const int file : {host_.in.get(), signals_.get()})
      watch(file, EPOLL_CTL_ADD, EPOLLIN);
    out_buffer_.pending() = wire::greeting;
  }

  /// Returns false if a signal ended the guest.
  bool run() {
    std::array<epoll_event, 256> ready{};
    while (open_) {
      const int patience = patience_left();
      int wait_ms = patience;
      for (const int due :
           {commands_.enforce_limits(), commands_.return_to_floods(),
            processes_.enforce_limits(), searches_.enforce_limits()})
        wait_ms = sooner(wait_ms, due);
      flush();
      const int count = ::epoll_wait(events_.get(), ready.data(), ready.size(),
                                     open_ ? wait_ms : 0);
      for (int next = 0; next < count; ++next) {
        const int file = ready[next].data.fd;
        if (file == host_.in.get())
          read_requests();
        else if (file == signals_.get())
          read_signals();
        else if (!processes_.on_ready(file) && !searches_.on_ready(file) &&
                 !proxy_.on_ready(file) && !commands_.streams().on_ready(file))
          commands_.read_output(file, clock::now() < last_heard_ + 10ms);
      }
      // The guest gives up only after one more poll, since it may have been
      // frozen itself.
      if (open_ && patience == 0 && patience_left() == 0)
        give_up("it heard nothing from troupe for its whole ttl, and was "
                "reclaimed");
    }
    kill_descendants();
    if (user_)
      use_files_as({});
    return !was_signalled_;
  }

private:
  /// The milliseconds for which the host may yet stay silent.
  int patience_left() const {
    const auto limit =
        where_ == guest_mode::remote || where_ == guest_mode::pod
            ? std::min<clock::duration>(ttl_, std::chrono::seconds{30})
            : ttl_;
    return milliseconds_until(last_heard_ + limit);
  }

  void give_up(const std::string& why) {
    write_all(STDERR_FILENO, why + "\n");
    open_ = false;
  }

  void watch(int file, int change, std::uint32_t wanted) {
    epoll_event interest{.events = wanted, .data = {.fd = file}};
    ::epoll_ctl(events_.get(), change, file, &interest);
  }

  void send(wire::response message) {
    wire::append_frame(out_buffer_.pending(), std::move(message));
  }

  void answer(request_id id, sandbox_reply reply) {
    wire::append_reply(out_buffer_.pending(), id, std::move(reply));
    // An early write lets the host work on the first answers while the guest
    // makes the rest.
    constexpr std::size_t worth_a_write = 8 * 1024;
    if (!awaits_room_ && out_buffer_.pending().size() >= worth_a_write)
      flush();
  }

  void flush() {
    open_ = out_buffer_.flush(host_.out.get()) && open_;
    if (awaits_room_ == out_buffer_.empty()) {
      awaits_room_ = !awaits_room_;
      watch(host_.out.get(), awaits_room_ ? EPOLL_CTL_ADD : EPOLL_CTL_DEL,
            EPOLLOUT);
    }
  }

  void read_requests() {
    std::array<char, 256 * 1024> buffer;
    const auto size = ::read(host_.in.get(), buffer.data(), buffer.size());
    if (size < 0 && errno == EAGAIN)
      return;
    has_checked_workspace_ = false;
    if (size <= 0 ||
        !requests_.feed({buffer.data(), static_cast<std::size_t>(size)},
                        [this](wire::request next) { handle(next); }))
      open_ = false;
    last_heard_ = clock::now();
  }

  void handle(wire::request& request) {
    std::visit(overloaded{
                   [&](wire::configure& settings) { configure(settings); },
                   [&](wire::call& call) { start(call.id, call.what); },
                   [&](wire::cancel& call) {
                     commands_.cancel(call.id);
                     processes_.cancel(call.id);
                     searches_.cancel(call.id);
                   },
                   [&](wire::ping&) { send(wire::ping{}); },
                   [&](wire::tunnel_frame& frame) { proxy_.take(frame); },
               },
               request);
  }

  bool is_in_an_image() const { return where_ <= guest_mode::pod; }

  void configure(wire::configure& settings) {
    ttl_ = std::chrono::milliseconds{settings.ttl_ms};
    if (const auto opened =
            settings.opens_proxy_port ? proxy_.open() : result<void>{};
        !opened)
      give_up(opened.error().message);
    const auto git_variables = prepare_git(scratch_, is_in_an_image());
    if (user_)
      use_files_as(*user_);
    if (is_in_an_image())
      launcher_.set_environment(login_variables(user_ ? &*user_ : nullptr));
    launcher_.set_environment(git_variables);
    for (auto& entry : settings.environment)
      map_prefix_in(entry);
    launcher_.set_environment(settings.environment);
    if (const char* path = ::getenv("PATH"); settings.installs_packages)
      launcher_.set_environment(
          package_variables(scratch_, path ? path : "/usr/bin:/bin"));
  }

  /// Passes `use` the folder that a call which only reads has named.
  template <class Use>
  void with_folder_of(std::string_view path, Use use) const {
    if (!is_at_or_beneath(path, kept_prefix))
      return use(files_);
    use(kept_.files());
  }

  /// Where the path of a direct call really is.
  std::string real_path_of(const std::string& path) const {
    return is_at_or_beneath(path, workspace_prefix)
               ? files_.real_path() + path.substr(workspace_prefix.size())
               : path;
  }

  void start_command(request_id id, run_command& command) {
    map_paths_in(command.script);
    for (auto& argument : command.arguments)
      if (command.is_direct)
        map_prefix_in(argument);
      else if (argument.starts_with(kept_prefix))
        kept_.map_prefix_in(argument);
    for (auto& entry : command.environment)
      map_prefix_in(entry);
    if (command.is_direct)
      command.cwd = real_path_of(command.cwd);
    const acting_user acting{command.user, user_};
    if (!acting.found())
      return answer(id, fail(acting.found().error()));
    const auto& who = *acting.found();
    if (who)
      command.environment.insert(
          command.environment.begin(),
          {"HOME=" + who->home, "USER=" + who->name, "LOGNAME=" + who->name});
    commands_.start(id, std::move(command), who ? &*who : nullptr);
  }

  /// Answers a call that lists or copies a tree. The workspace is read with
  /// root's rights, since all of it must reach the host.
  template <class Call>
  void answer_on_tree(request_id id, Call& call) {
    if (!call.root.empty())
      return answer(
          id,
          perform(workspace{real_path_of(call.root) + "/.", call.root}, call));
    std::optional<files_as_root> reading;
    if constexpr (!std::is_same_v<Call, store_chunks>)
      reading.emplace(user_);
    if (!call.in_scratch)
      return answer(id, perform(files_, call));
    make_folders(scratch_);
    answer(id, perform(workspace{scratch_, scratch_}, call));
  }

  /// Tells the host that the guest is alive, from inside a long call.
  void keep_host_waiting() {
    if (clock::now() < last_spoke_ + 2s)
      return;
    last_spoke_ = clock::now();
    send(wire::ping{});
    flush();
  }

  void map_paths_in(std::string& script) {
    map_prefix_in(script);
    kept_.map_prefix_in(script);
  }

  void map_prefix_in(std::string& text) const {
    if (files_.real_path() != workspace_prefix)
      text = map_prefix(text, files_.plain_path());
  }

  /// No command can delete a mount, and no other workspace vanishes by itself.
  void check_workspace() {
    const bool is_a_command_s_doing =
        std::exchange(may_have_deleted_it_, commands_.are_running()) ||
        has_had_processes_;
    if (!has_links_ || !files_.is_deleted())
      return;
    if (where_ >= guest_mode::bare && is_a_command_s_doing)
      return files_.restore();
    give_up("its workspace was deleted");
  }

  void start(request_id id, sandbox_call& call) {
    // One check for each read is enough, since a call that follows a deletion
    // is sent after the deletion's answer.
    if (!std::exchange(has_checked_workspace_, true))
      check_workspace();
    if (!open_)
      return;
    may_have_deleted_it_ =
        may_have_deleted_it_ || std::holds_alternative<run_command>(call);
    has_had_processes_ =
        has_had_processes_ || std::holds_alternative<start_process>(call);
    std::visit(
        overloaded{
            [&](run_command& command) { start_command(id, command); },
            [&](use_stream& use) { commands_.streams().use(id, use); },
            [&](use_path& use) {
              const acting_user acting{use.user, user_};
              answer(id, acting.found().and_then([&](const auto&) {
                return perform_on(real_path_of(use.path), use);
              }));
            },
            [&](advance_agent_loop& turn) {
              answer(id, agents_.take(std::move(turn)));
            },
            [&](start_process& process) {
              map_paths_in(process.script);
              for (auto& entry : process.environment)
                map_prefix_in(entry);
              processes_.start(id, std::move(process));
            },
            [&](use_process& use) {
              map_paths_in(use.input);
              processes_.use(id, use);
            },
            [&](search_files& search) {
              with_folder_of(search.path, [&](const workspace& files) {
                searches_.start(id, files, search);
              });
            },
            [&](read_file& read) {
              with_folder_of(read.path, [&](const workspace& files) {
                answer(id, perform(files, read));
              });
            },
            [&](list_tree& list) {
              answer_on_tree(id, list);
              if (list.settles)
                next_tick();
            },
            [&](fetch_chunks& fetch) { answer_on_tree(id, fetch); },
            [&](store_chunks& store) { answer_on_tree(id, store); },
            [&](survey_setup& asked) {
              const files_as_root reading{user_};
              answer(id, surveyor_.survey(asked));
            },
            [&](auto& on_files) { answer(id, perform(files_, on_files)); },
        },
        call);
  }

  void read_signals() {
    signalfd_siginfo signal{};
    while (::read(signals_.get(), &signal, sizeof signal) > 0) {
      // SIGTERM counts only from the watchdog or from outside the namespace,
      // not from a command.
      const auto sender = static_cast<pid_t>(signal.ssi_pid);
      if (signal.ssi_signo == SIGTERM && (sender == 0 || sender == parent_)) {
        open_ = false;
        was_signalled_ = true;
      }
    }
    int status = 0;
    for (pid_t ended = 0; (ended = ::waitpid(-1, &status, WNOHANG)) > 0;) {
      commands_.on_exit(ended, status);
      processes_.on_exit(ended, status);
    }
    // The deletion is then laid to the command, and not to what comes later.
    // One that is still running may be about to make the folder itself.
    if (where_ >= guest_mode::bare && open_ && !commands_.are_running())
      check_workspace();
  }

  guest_mode where_;
  std::string scratch_;
  std::optional<account> user_;
  clock::time_point last_spoke_ = clock::now();
  clock::time_point last_heard_ = clock::now();
  clock::duration ttl_ = std::chrono::hours{1};
  pid_t parent_ = ::getppid();
  host_link host_{where_ == guest_mode::container};
  descriptor signals_ = take_signals();
  descriptor events_{::epoll_create1(EPOLL_CLOEXEC)};
  workspace files_;
  launcher launcher_{user_ ? &*user_ : nullptr};
  surveyor surveyor_{files_.real_path(), scratch_, is_in_an_image(),
                     [this] { keep_host_waiting(); }};
  kept_folder kept_{scratch_};
  commands::answer_callback answer_ = [this](request_id id,
                                             sandbox_reply reply) {
    answer(id, std::move(reply));
  };
  commands commands_{events_.get(), launcher_,        files_,
                     kept_,         is_in_an_image(), answer_};
  live_processes processes_{events_.get(), launcher_, kept_, answer_};
  searches searches_{events_.get(), answer_};
  agent_processes agents_;
  proxy_port proxy_{events_.get(), [this](wire::tunnel_frame frame) {
                      send(std::move(frame));
                    }};
  wire::frame_reader<wire::request> requests_;
  send_buffer out_buffer_;
  bool awaits_room_ = false;
  bool has_checked_workspace_ = false;
  /// Some file systems count no links to a folder.
  bool has_links_ = !files_.is_deleted();
  bool may_have_deleted_it_ = false;
  bool has_had_processes_ = false;
  bool was_signalled_ = false;
  bool open_ = true;
};

} // namespace

int serve(const guest_options& options) {
  ::prctl(PR_SET_NAME, "troupe-guest");
  // Orphaned processes then become the guest's children, where a walk of the
  // tree finds them.
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  auto user = take_workspace(options);
  if (!user) {
    write_all(STDERR_FILENO, user.error().message + "\n");
    return 1;
  }
  const bool was_dismissed = server{options, std::move(*user)}.run();
  if (options.where == guest_mode::container)
    return_workspace(options);
  // A failure has the watchdog check that the engine has removed everything.
  return was_dismissed || options.where != guest_mode::container
             ? 0
             : 128 + SIGTERM;
}

} // namespace troupe::core::guest
