#include "providers/guest/live_processes.hpp"

#include <csignal>

#include <sys/epoll.h>
#include <sys/wait.h>

#include "providers/guest/process_rules.hpp"
#include "providers/guest/process_streams.hpp"
#include "providers/guest/process_tree.hpp"
#include "providers/guest/waits.hpp"

namespace troupe::core::guest {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_unsent_input = 1024 * 1024;

/// After this much output a process is left unread for a moment, so that one
/// which prints for ever does not take a core for ever.
constexpr std::size_t read_between_pauses = 256 * 1024;

} // namespace

live_processes::process* live_processes::find(const std::string& name) {
  const auto found = std::ranges::find(all_, name, &process::name);
  return found == all_.end() ? nullptr : &*found;
}

void live_processes::watch(int change, const descriptor& stream,
                           std::uint32_t wanted) const {
  epoll_event interest{.events = wanted, .data = {.fd = stream.get()}};
  ::epoll_ctl(events_, change, stream.get(), &interest);
}

void live_processes::close(descriptor& stream) const {
  watch(EPOLL_CTL_DEL, stream, 0);
  stream = {};
}

void live_processes::forget(process& gone) {
  advance(gone);
  gone.unread.take();
  close(gone.input);
  close(gone.output);
  all_.remove_if([address = &gone](auto& each) { return &each == address; });
}

void live_processes::start(request_id id, start_process call) {
  auto* replaced = find(call.name);
  if (replaced != nullptr && !replaced->wait_status)
    return answer_(id, process_is_running(call.name));
  if (replaced == nullptr && all_.size() >= most_processes) {
    const auto ended = std::ranges::find_if(
        all_, [](const process& each) { return each.wait_status.has_value(); });
    if (ended == all_.end())
      return answer_(id, too_many_processes());
    replaced = &*ended;
  }
  auto streams = call.has_terminal ? open_terminal({50, 200}) : open_pipes();
  if (!streams)
    return answer_(id, fail(streams.error()));
  run_command command{.script = std::move(call.script),
                      .environment = std::move(call.environment),
                      .shell = std::move(call.shell)};
  const int output = streams->its_output.get();
  auto shell =
      launcher_.launch(id, command,
                       {.streams = {streams->its_input.get(), output, output},
                        .has_terminal = call.has_terminal});
  if (!shell)
    return answer_(id, fail(shell.error()));
  if (replaced != nullptr)
    forget(*replaced);
  stop_blocking(streams->our_input);
  stop_blocking(streams->our_output);
  watch(EPOLL_CTL_ADD, streams->our_output, EPOLLIN);
  all_.push_back({std::move(call.name), id, std::move(*shell),
                  call.has_terminal, std::move(streams->our_input),
                  std::move(streams->our_output),
                  command_output{call.keep, kept_, call.has_terminal}});
  all_.back().calls.push_back(
      {id, clock::now() + usual_process_wait / 2, true});
}

void live_processes::use(request_id id, const use_process& call) {
  auto* used = find(call.name);
  if (used == nullptr)
    return answer_(id, no_such_process(call.name));
  if (std::string_view input = call.input;
      !input.empty() && !used->wait_status) {
    if (!used->input || used->closes_input)
      return answer_(id, fail("the input of '" + call.name + "' is closed"));
    if (used->unsent.pending().size() + input.size() > most_unsent_input)
      return answer_(id, fail("at most 1 MiB of input may be waiting for '" +
                              call.name + "' to read it"));
    used->closes_input = !used->has_terminal && input.ends_with(end_of_input);
    input.remove_suffix(used->closes_input ? 1 : 0);
    used->unsent.pending() += input;
    write_to(*used);
  }
  const auto now = clock::now();
  const bool stops_at_once = call.stops && call.input.empty();
  const auto wait = call.wait_ms    ? std::chrono::milliseconds{*call.wait_ms}
                    : stops_at_once ? 0ms
                                    : usual_process_wait;
  used->calls.push_back({id, now + wait, !call.wait_ms, call.stops});
  // A call that only looks has no reply to wait for.
  if (call.input.empty())
    used->calls.back().heard = now;
}

void live_processes::cancel(request_id id) {
  for (auto& each : all_)
    if (std::erase_if(each.calls,
                      [id](const auto& call) { return call.id == id; }) > 0) {
      if (each.started_by == id)
        kill(each);
      return answer_(id, fail("cancelled", fault::cancelled));
    }
}

void live_processes::write_to(process& to) {
  const bool is_open = to.unsent.flush(to.input.get());
  watch(to.unsent.empty() ? EPOLL_CTL_DEL : EPOLL_CTL_ADD, to.input, EPOLLOUT);
  if (!is_open || (to.unsent.empty() && to.closes_input))
    close(to.input);
}

bool live_processes::read_from(process& from) {
  std::array<char, 64 * 1024> buffer;
  const auto size = ::read(from.output.get(), buffer.data(), buffer.size());
  if (size <= 0) {
    // A terminal that nothing holds any more gives EIO.
    if (size == 0 || errno != EAGAIN) {
      close(from.output);
      if (from.has_terminal && !from.unsent.empty())
        close(from.input);
    }
    return false;
  }
  from.unread.append(0, {buffer.data(), static_cast<std::size_t>(size)});
  for (auto& call : from.calls)
    call.heard = clock::now();
  from.read_since_pause += static_cast<std::size_t>(size);
  if (from.read_since_pause >= read_between_pauses) {
    from.read_since_pause = 0;
    from.read_again_at = clock::now() + 10ms;
    watch(EPOLL_CTL_DEL, from.output, 0);
  }
  return true;
}

bool live_processes::on_ready(int stream) {
  for (auto& each : all_) {
    if (stream == each.output.get())
      read_from(each);
    else if (stream == each.input.get())
      write_to(each);
    else
      continue;
    return true;
  }
  return false;
}

void live_processes::on_exit(pid_t child, int wait_status) {
  for (auto& each : all_)
    if (!each.wait_status && each.shell.process == child) {
      // The reads are bounded, since a background process may write for ever.
      for (int reads = 0; reads < 32 && read_from(each);)
        ++reads;
      // What a stopped process leaves behind is killed while the number of its
      // session is still its own.
      if (each.kill_at)
        kill(each);
      each.kill_at.reset();
      each.wait_status = wait_status;
    }
}

void live_processes::kill(const process& doomed) const {
  kill_marked({{doomed.wait_status ? no_session : doomed.shell.process,
                mark_of(doomed.started_by)}});
}

void live_processes::report(process& of, request_id id) {
  process_report made{!of.wait_status, of.unread.take(!of.wait_status)};
  if (const auto ran = of.shell.ran(); of.wait_status && !ran)
    return answer_(id, fail(ran.error()));
  if (const auto status = of.wait_status) {
    const bool exited = WIFEXITED(*status);
    made.so_far.how = exited ? ending::exited : ending::signalled;
    made.so_far.code = static_cast<std::uint64_t>(exited ? WEXITSTATUS(*status)
                                                         : WTERMSIG(*status));
  }
  answer_(id, std::move(made));
}

int live_processes::advance(process& each) {
  const auto now = clock::now();
  int soonest = -1;
  const auto is_due = [&](clock::time_point when) {
    if (when > now)
      soonest = sooner(soonest, milliseconds_until(when));
    return when <= now;
  };
  if (each.read_again_at && is_due(*each.read_again_at)) {
    each.read_again_at.reset();
    watch(EPOLL_CTL_ADD, each.output, EPOLLIN);
  }
  std::erase_if(each.calls, [&](waiting_call& call) {
    if (!each.wait_status && !is_due(call.deadline) &&
        !(call.ends_at_a_pause && call.heard &&
          is_due(*call.heard + pause_in_output)))
      return false;
    if (call.stops && !each.wait_status) {
      ::kill(-each.shell.process, SIGTERM);
      // An interactive shell ignores SIGTERM.
      if (each.has_terminal)
        ::kill(each.shell.process, SIGHUP);
      each.kill_at = now + grace_to_stop;
      call = {call.id, now + grace_to_stop + 5s};
      return is_due(call.deadline);
    }
    if (call.stops)
      kill(each);
    report(each, call.id);
    return true;
  });
  if (each.kill_at && is_due(*each.kill_at)) {
    each.kill_at.reset();
    kill(each);
  }
  return soonest;
}

int live_processes::enforce_limits() {
  int soonest = -1;
  for (auto& each : all_)
    soonest = sooner(soonest, advance(each));
  return soonest;
}

} // namespace troupe::core::guest
