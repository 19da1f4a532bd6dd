#include "providers/guest/command_streams.hpp"

#include <csignal>

#include <sys/epoll.h>

#include "providers/guest/process_streams.hpp"

namespace troupe::core::guest {
namespace {

/// A pipe holds no more, and a background process may write for ever.
constexpr std::size_t most_left_unread = 1024 * 1024;

constexpr int bytes_in_a_pipe = 256 * 1024;

tl::unexpected<error> takes_no_input() {
  return fail_as(EPIPE, "the process takes no more input");
}

} // namespace

result<std::pair<command_streams::ends, command_streams::ends>>
command_streams::open(const run_command& call) const {
  if (all_.contains(call.stream))
    return fail_as(EINVAL, "another command has this stream");
  const bool has_terminal = call.terminal != terminal_size{};
  auto made = has_terminal ? open_terminal(call.terminal) : open_pipes();
  if (!made)
    return fail_as(has_terminal ? ENOTSUP : EMFILE, made.error().message);
  pipe_ends errors;
  if (has_terminal) {
    errors.reading = {};
    errors.writing = duplicate(made->its_output);
  }
  if (!errors.writing)
    return fail_as(EMFILE, "cannot start a process: " + reason());
  return std::pair{ends{std::move(made->our_input), std::move(made->our_output),
                        std::move(errors.reading)},
                   ends{std::move(made->its_input), std::move(made->its_output),
                        std::move(errors.writing)}};
}

void command_streams::add(std::uint64_t stream, ends ours,
                          process_marks command) {
  for (const auto& file : ours)
    stop_blocking(file);
  const bool is_a_terminal = !ours[2];
  all_.emplace(stream,
               streamed{std::move(ours), std::move(command), is_a_terminal});
}

/// With nothing `wanted`, the file leaves the set, which reports a hang-up
/// whatever is asked for.
void command_streams::watch(std::uint64_t stream, const descriptor& file,
                            std::uint32_t wanted) {
  epoll_event interest{.events = wanted, .data = {.fd = file.get()}};
  if (wanted == 0 ? watched_.erase(file.get()) > 0
                  : file && watched_.emplace(file.get(), stream).second)
    ::epoll_ctl(events_, wanted == 0 ? EPOLL_CTL_DEL : EPOLL_CTL_ADD,
                file.get(), &interest);
}

std::string command_streams::read_from(descriptor& file, std::size_t most) {
  std::string bytes;
  std::array<char, 64 * 1024> buffer;
  while (file && bytes.size() < most) {
    const auto size = ::read(file.get(), buffer.data(), buffer.size());
    if (size < 0 && errno == EAGAIN)
      break;
    // A terminal that nothing holds any more gives EIO.
    if (size <= 0) {
      watch(0, file, 0);
      file = {};
    } else {
      bytes.append(buffer.data(), static_cast<std::size_t>(size));
    }
  }
  // Only a command that prints much gets a wider pipe, since they are rationed.
  if (file && bytes.size() >= buffer.size())
    ::fcntl(file.get(), F_SETPIPE_SZ, bytes_in_a_pipe);
  return bytes;
}

void command_streams::advance(std::uint64_t stream, streamed& each) {
  auto& [input, output, errors] = each.files;
  const bool is_read = each.unsent.flush(input.get());
  if (!is_read || each.unsent.empty()) {
    for (const auto id : std::exchange(each.writes, {}))
      answer_(id, is_read ? sandbox_reply{stream_report{}} : takes_no_input());
    each.unsent = {};
  }
  watch(stream, input, each.unsent.empty() ? 0U : EPOLLOUT);
  if (!is_read || (each.closes_input && each.unsent.empty()))
    input = {};
  for (; !each.reads.empty(); each.reads.pop_front()) {
    stream_report got{read_from(output, largest_piece / 2),
                      read_from(errors, largest_piece / 2)};
    if (got.out.empty() && got.err.empty())
      break;
    answer_(each.reads.front(), std::move(got));
  }
  for (const auto* file : {&output, &errors})
    watch(stream, *file, each.reads.empty() ? 0U : EPOLLIN);
}

void command_streams::use(request_id id, const use_stream& call) {
  using enum use_stream::action;
  const auto found = all_.find(call.stream);
  const bool is_over = found == all_.end();
  if (call.does == write &&
      (is_over || !found->second.files[0] || found->second.closes_input))
    return answer_(id, takes_no_input());
  if (is_over)
    return answer_(id, stream_report{.is_over = true});
  auto& each = found->second;
  const pid_t leader = each.command.session;
  if (call.does == read) {
    each.reads.push_back(id);
  } else if (call.does == write) {
    each.unsent.pending() += call.data;
    each.writes.push_back(id);
  } else if (call.does == close_input && each.is_a_terminal) {
    each.unsent.pending() += '\x04';
  } else if (call.does == close_input) {
    each.closes_input = true;
  } else if (call.does == resize) {
    resize_terminal(each.files[0], call.size);
  } else if (call.signal == SIGKILL) {
    kill_marked({each.command});
  } else if (::kill(-leader, call.signal) != 0) {
    ::kill(leader, call.signal); // It does not lead its group yet.
  }
  if (call.does != read && call.does != write)
    answer_(id, stream_report{});
  advance(call.stream, each);
}

void command_streams::cancel(request_id id) {
  for (auto& [stream, each] : all_)
    if (std::erase(each.reads, id) + std::erase(each.writes, id) > 0) {
      answer_(id, fail("cancelled", fault::cancelled));
      return advance(stream, each);
    }
}

bool command_streams::on_ready(int file) {
  const auto found = watched_.find(file);
  if (found == watched_.end())
    return false;
  const auto stream = found->second;
  advance(stream, all_.at(stream));
  return true;
}

std::array<descriptor, 2> command_streams::take_rest(std::uint64_t stream,
                                                     command_outcome& outcome) {
  auto& each = all_.at(stream);
  outcome.out.head = read_from(each.files[1], most_left_unread);
  outcome.err.head = read_from(each.files[2], most_left_unread);
  for (const auto& file : each.files)
    watch(stream, file, 0);
  if (each.is_a_terminal)
    return {};
  return {std::move(each.files[1]), std::move(each.files[2])};
}

void command_streams::close(std::uint64_t stream) {
  const auto gone = all_.extract(stream);
  for (const auto id : gone.mapped().writes)
    answer_(id, takes_no_input());
  for (const auto id : gone.mapped().reads)
    answer_(id, stream_report{.is_over = true});
}

} // namespace troupe::core::guest
