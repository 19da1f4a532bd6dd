#include "providers/mcp/stdio_server.hpp"

#include <climits>

#include <poll.h>
#include <sys/eventfd.h>

#include "messages/text/line_splitter.hpp"
#include "providers/io/descriptor.hpp"
#include "providers/io/mpsc_queue.hpp"
#include "providers/io/thread.hpp"
#include "providers/mcp/server.hpp"

namespace troupe::core {
namespace {

/// Serves one client on a thread of its own, with `poll`. The standard streams
/// may be files, which libuv cannot watch. They are also shared with the
/// parent, so they must stay blocking.
class stdio_client final : public sandbox_clients {
public:
  /// The thread starts here because `admit` is called by an actor, which may
  /// not start one.
  explicit stdio_client(std::string version)
      : version_(std::move(version)),
        thread_(io::quiet_thread([this] { run(); })) {}

  ~stdio_client() override {
    post([] {}); // Ends a thread that still waits for `admit`.
    thread_.join();
  }

  void admit(std::vector<tool_spec> tools, listener on_input) override {
    post([this, tools = std::move(tools),
          on_input = std::move(on_input)]() mutable {
      session_.emplace(std::move(tools), version_);
      on_input_ = std::exchange(on_input, nullptr);
    });
  }

  void answer(request_id id,
              std::variant<sandbox_reply, tool_result> given) override {
    post([this, id, shown = std::get<tool_result>(std::move(given))] {
      session_->answer(id, shown);
    });
  }

  void dismiss(std::string why) override {
    post([this, why = std::move(why)] {
      session_->fail_open_calls(why);
      on_input_ = nullptr;
      stop_reading();
    });
  }

private:
  using clock = std::chrono::steady_clock;

  /// After the client closes our input, its open calls get this long to finish,
  /// and then so does the output.
  static constexpr std::chrono::seconds grace{1};

  /// JSON may spell one byte with six, but no honest call comes near that
  /// ratio.
  static constexpr std::size_t longest_line = 2 * largest_payload;

  void post(std::function<void()> work) {
    if (posted_.push(std::move(work)))
      ::eventfd_write(wake_.get(), 1);
  }

  void stop_reading() {
    is_reading_ = false;
    deadline_ = clock::now() + grace;
  }

  /// Blocks until work has been posted.
  void run_posted() {
    if (eventfd_t count = 0; ::eventfd_read(wake_.get(), &count) == 0)
      posted_.drain([](auto& work) { work(); });
  }

  void run() {
    run_posted();
    if (!session_)
      return;
    while (on_input_ || (!unsent().empty() && clock::now() < deadline_)) {
      // A client may write many requests before it reads an answer. Past a
      // limit, no more are read until it does.
      const bool reads =
          is_reading_ &&
          unsent().size() + session_->bytes_held() < longest_line;
      std::array<pollfd, 3> watched{
          {{wake_.get(), POLLIN, 0},
           {reads ? STDIN_FILENO : -1, POLLIN, 0},
           {unsent().empty() ? -1 : STDOUT_FILENO, POLLOUT, 0}}};
      ::poll(watched.data(), watched.size(), is_reading_ ? -1 : 50);
      if (watched[0].revents != 0)
        run_posted();
      if (watched[1].revents != 0 && is_reading_)
        read_some();
      if (watched[2].revents != 0)
        write_some();
      pass_on();
    }
  }

  std::string_view unsent() const {
    return std::string_view{session_->lines}.substr(sent_);
  }

  void read_some() {
    std::array<char, 64 * 1024> buffer;
    const auto size = ::read(STDIN_FILENO, buffer.data(), buffer.size());
    if (size < 0 && errno == EAGAIN)
      return;
    if (size > 0)
      return lines_.feed({buffer.data(), static_cast<std::size_t>(size)});
    stop_reading();
    lines_.end_line();
  }

  void write_some() {
    // A pipe that has room takes PIPE_BUF bytes without blocking.
    const auto part = unsent().substr(0, PIPE_BUF);
    const auto size = ::write(STDOUT_FILENO, part.data(), part.size());
    if (size >= 0) {
      sent_ += static_cast<std::size_t>(size);
    } else if (errno != EAGAIN) {
      sent_ = session_->lines.size();
      if (is_reading_)
        stop_reading();
    }
    if (sent_ >= session_->lines.size() / 2)
      session_->lines.erase(0, std::exchange(sent_, 0));
  }

  void pass_on() {
    client_input input{session_->take_requests(unsent().size())};
    if (!is_reading_ &&
        (!session_->has_open_calls() || clock::now() > deadline_))
      input.ending.emplace();
    if (on_input_ && (input.ending || !input.requests.empty()))
      on_input_(std::make_shared<client_input>(std::move(input)));
  }

  std::string version_;
  std::optional<mcp_server_session> session_;
  listener on_input_;
  descriptor wake_{::eventfd(0, EFD_CLOEXEC)};
  io::mpsc_queue<std::function<void()>> posted_;
  line_splitter lines_{
      longest_line, [this](std::string_view line) { session_->take(line); },
      [this] { session_->refuse_a_line("the line is over 128 MiB"); }};
  std::size_t sent_ = 0;
  bool is_reading_ = true;
  clock::time_point deadline_;
  std::thread thread_;
};

} // namespace

std::shared_ptr<sandbox_clients> mcp_client_on_stdio(std::string version) {
  return std::make_shared<stdio_client>(std::move(version));
}

} // namespace troupe::core
