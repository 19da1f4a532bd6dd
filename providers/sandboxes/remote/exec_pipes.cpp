#include "providers/sandboxes/remote/exec_pipes.hpp"

#include <climits>
#include <map>
#include <random>
#include <sstream>

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "providers/io/child.hpp"
#include "providers/sandboxes/guest_link.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;

/// The run's first byte says whether frames follow, or the reason why not.
constexpr char admitted = '+';
constexpr char turned_away = '-';

fs::path pipe_of(const fs::path& run, std::uint64_t client, const char* end) {
  return run / fmt::format("exec-{}.{}", client, end);
}

descriptor open_pipe(const fs::path& path, int access) {
  return descriptor{
      ::open(path.c_str(), access | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC)};
}

/// Binds or connects to the run's doorbell, as `attach` does.
descriptor open_doorbell(const fs::path& run, decltype(::connect)& attach) {
  struct stat facts {};
  if (::stat(run.c_str(), &facts) != 0)
    return {};
  sockaddr_un address{.sun_family = AF_UNIX};
  const auto* end = fmt::format_to(&address.sun_path[1], "troupe-exec-{}-{}",
                                   facts.st_dev, facts.st_ino);
  descriptor bell{
      ::socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (attach(bell.get(), reinterpret_cast<const sockaddr*>(&address),
             end - reinterpret_cast<const char*>(&address)) != 0)
    return {};
  return bell;
}

/// Rings until the run answers, has gone, or has had half a minute.
result<void> ring(const descriptor& bell, std::string_view request,
                  const descriptor& from_run) {
  for (int rings = 0; rings < 300; ++rings) {
    if (::send(bell.get(), request.data(), request.size(), 0) < 0 &&
        errno != EAGAIN)
      return fail("the run has just ended");
    if (pollfd answer{from_run.get(), POLLIN, 0}; ::poll(&answer, 1, 100) > 0)
      return {};
  }
  return fail("the run does not answer");
}

/// Only the I/O thread may use it.
class exec_server : public std::enable_shared_from_this<exec_server> {
public:
  exec_server(io::event_loop& loop, fs::path run, port_finder find)
      : loop_(loop), run_(std::move(run)), find_(std::move(find)) {}

  /// A run that cannot have a doorbell goes on without one.
  void open() {
    if (bell_ = open_doorbell(run_, ::bind); !bell_)
      return;
    listener_.emplace(loop_, bell_.get(), [this](int) { on_ring(); });
    listener_->want(UV_READABLE);
  }

  void close() {
    listener_.reset();
    bell_ = {};
    while (!clients_.empty())
      drop(clients_.begin()->first);
    find_ = nullptr;
  }

private:
  struct client {
    std::shared_ptr<sandbox_port> port;
    std::optional<io::pipe_writer> out;
    std::optional<io::pipe_reader> in;
    wire::frame_reader<wire::request> frames;
    /// The port's id for each open call, by the client's.
    std::map<request_id, request_id> open_calls;
  };

  /// Makes a callback for any thread, which has `work` done on the loop's if
  /// the client is still there.
  template <class Work>
  auto for_client(std::uint64_t which, Work work) {
    return [weak = weak_from_this(), &loop = loop_, open = loop_.hold_open(),
            which, work](auto given) {
      loop.post([weak, which, work, given = std::move(given)]() mutable {
        if (const auto self = weak.lock();
            self && self->clients_.contains(which))
          work(self->clients_.at(which), std::move(given));
      });
    };
  }

  void on_ring() {
    std::string request(PIPE_BUF, '\0');
    request.resize(std::max<ssize_t>(
        ::recv(bell_.get(), request.data(), request.size(), 0), 0));
    std::istringstream words{request};
    std::uint64_t revision = 0;
    std::uint64_t which = 0;
    std::string item;
    if (!(words >> revision >> which) || clients_.contains(which))
      return;
    std::getline(words >> std::ws, item);
    // The second fails if the client has gone, whose going the first would
    // miss.
    auto in = open_pipe(pipe_of(run_, which, "in"), O_RDONLY);
    auto out = open_pipe(pipe_of(run_, which, "out"), O_WRONLY);
    if (!in || !out)
      return;
    auto& added = clients_[which];
    added.out.emplace(loop_, std::move(out));
    added.in.emplace(loop_, std::move(in),
                     [this, which](auto bytes) { on_bytes(which, bytes); });
    const auto then = for_client(which, [this, which](client& to, auto found) {
      to.out->pending() = found ? admitted + std::string{wire::greeting}
                                : turned_away + found.error().message;
      to.out->flush();
      if (found)
        to.port = std::move(*found);
      else
        drop(which);
    });
    if (revision != wire::revision)
      return then(result<std::shared_ptr<sandbox_port>>{
          fail("another version of troupe is running it")});
    find_(item, then);
  }

  void on_bytes(std::uint64_t which, std::string_view bytes) {
    auto& from = clients_.at(which);
    if (bytes.empty() || !from.port ||
        !from.frames.feed(bytes,
                          [&](wire::request next) { take(which, from, next); }))
      for_client(which, [this](client&, auto gone) { drop(gone); })(which);
  }

  void take(std::uint64_t which, client& from, wire::request& request) {
    if (const auto* unwanted = std::get_if<wire::cancel>(&request);
        unwanted != nullptr && from.open_calls.contains(unwanted->id))
      from.port->cancel(from.open_calls.at(unwanted->id));
    auto* call = std::get_if<wire::call>(&request);
    if (call == nullptr || !is_streamed(call->what))
      return;
    from.port->submit(
        from.open_calls[call->id] = sandbox_port::new_id(),
        std::move(call->what),
        for_client(which, [id = call->id](client& to, sandbox_reply reply) {
          to.open_calls.erase(id);
          wire::append_reply(to.out->pending(), id, std::move(reply));
          to.out->flush();
        }));
  }

  void drop(std::uint64_t which) {
    const auto gone = clients_.extract(which);
    for (const auto& open : gone.mapped().open_calls)
      gone.mapped().port->cancel(open.second);
  }

  io::event_loop& loop_;
  fs::path run_;
  port_finder find_;
  descriptor bell_;
  std::optional<io::watcher> listener_;
  std::map<std::uint64_t, client> clients_;
};

/// The overrides may be called on any thread; the rest runs on `loop_`.
class exec_client final : public sandbox_port {
public:
  exec_client(descriptor to_run, descriptor from_run) {
    loop_.post([this, to = to_run.release(), from = from_run.release()] {
      out_.emplace(loop_, descriptor{to});
      in_.emplace(loop_, descriptor{from},
                  [this](auto bytes) { on_bytes(bytes); });
    });
  }

  ~exec_client() override {
    loop_.post([this] {
      in_.reset();
      out_.reset();
    });
  }

  void submit(request_id id, sandbox_call call, callback then) override {
    loop_.post([this, id, call = std::move(call), then = std::move(then)] {
      waiting_.emplace(id, then);
      send(wire::call{id, call});
    });
  }

  void cancel(request_id id) override {
    loop_.post([this, id] { send(wire::cancel{id}); });
  }

private:
  void send(wire::request request) {
    if (!out_)
      return on_bytes({});
    link_.send(std::move(request), out_->pending());
    out_->flush();
  }

  void on_bytes(std::string_view bytes) {
    const bool is_open = !bytes.empty() && link_.receive(bytes);
    for (auto& [id, reply] : link_.take_answers().replies)
      if (const auto asked = waiting_.extract(id))
        asked.mapped()(std::move(reply));
    if (is_open)
      return;
    out_.reset();
    for (const auto& each : std::exchange(waiting_, {}))
      each.second(fail("the run has ended", fault::sandbox_lost));
  }

  guest_link link_;
  std::map<request_id, callback> waiting_;
  std::optional<io::pipe_writer> out_;
  std::optional<io::pipe_reader> in_;
  io::event_loop loop_; ///< Last, so that its thread ends first.
};

} // namespace

std::shared_ptr<void> serve_exec(io::event_loop& loop, const fs::path& run,
                                 port_finder find) {
  const auto server = std::make_shared<exec_server>(loop, run, std::move(find));
  loop.post([server] { server->open(); });
  return {server.get(),
          [&loop, server](void*) { loop.post([server] { server->close(); }); }};
}

result<std::shared_ptr<sandbox_port>> connect_to_run(const fs::path& run,
                                                     const std::string& item) {
  struct stat facts {};
  if (::stat(run.c_str(), &facts) != 0 || facts.st_uid != ::geteuid())
    return fail("only the run's owner may run a command in it");
  const auto bell = open_doorbell(run, ::connect);
  if (!bell)
    return nullptr;
  std::random_device chance;
  const auto which = std::uniform_int_distribution<std::uint64_t>{}(chance);
  const std::array names{pipe_of(run, which, "in"), pipe_of(run, which, "out")};
  for (const auto& name : names)
    ::mkfifo(name.c_str(), 0600);
  auto to_run = open_pipe(names[0], O_RDWR);
  auto from_run = open_pipe(names[1], O_RDONLY);
  const auto answered =
      to_run && from_run
          ? ring(bell,
                 fmt::format("{} {} {:.1000}", wire::revision, which, item),
                 from_run)
          : fail("cannot reach the run: " + reason());
  for (const auto& name : names)
    ::unlink(name.c_str());
  if (!answered)
    return fail(answered.error());
  std::array<char, PIPE_BUF> said{};
  if (::read(from_run.get(), said.data(), 1) != 1)
    return fail("the run has just ended");
  if (said[0] == admitted)
    return std::make_shared<exec_client>(std::move(to_run),
                                         std::move(from_run));
  const auto size = ::read(from_run.get(), said.data(), said.size());
  return fail(std::string{
      said.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))});
}

} // namespace troupe::core
