// MCP's stdio transport. The server is a child process, and each line is one
// message.

#include <fmt/format.h>

#include "messages/text/line_splitter.hpp"
#include "messages/text/text.hpp"
#include "providers/io/child.hpp"
#include "providers/mcp/convert.hpp"
#include "providers/mcp/transport.hpp"
#include "providers/sandboxes/watchdog_process.hpp"

namespace troupe::core::mcp {
namespace {

constexpr std::size_t largest_backlog = 4 * largest_message;

/// Far more of the server's stderr is kept than is quoted, so that a secret is
/// still whole when it is redacted.
constexpr std::size_t stderr_bytes_kept = std::size_t{64} << 10U;
constexpr std::size_t stderr_bytes_quoted = 1000;

environment::variables variables_for(const mcp_settings& settings,
                                     const environment& host) {
  auto passed = host.only({"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR",
                           "TZ", "LANG", "LC_ALL"});
  passed.emplace("LANG", "C.UTF-8");
  for (const auto& [name, content] : settings.env)
    passed[name] = content;
  return passed;
}

class stdio_transport final : public transport {
public:
  stdio_transport(io::event_loop& loop, const mcp_settings& settings,
                  const environment& host)
      : loop_(loop),
        secrets_(settings), plan_{.watchdog_config = {.start = settings.command,
                                                      .folder =
                                                          settings.directory,
                                                      .foreign = true},
                                  .environment =
                                      variables_for(settings, host)} {}

  result<void> open(listener& receiver) override {
    if (plan_.watchdog_config.start.empty())
      return fail("has neither a command nor a url");
    auto watchdog = start_watchdog(plan_);
    if (!watchdog)
      return fail(watchdog.error());
    listener_ = &receiver;
    auto& parent_pipe =
        parent_pipe_.emplace(loop_, std::move(watchdog->parent_pipe));
    wire::append_frame(parent_pipe.pending(),
                       wire::watchdog_message{plan_.watchdog_config});
    parent_pipe.flush();
    input_.emplace(loop_, std::move(watchdog->requests));
    output_.emplace(loop_, std::move(watchdog->responses),
                    [this](auto bytes) { on_output(bytes); });
    errors_.emplace(loop_, std::move(watchdog->stderr_pipe),
                    [this](auto bytes) { on_stderr(bytes); });
    exit_.emplace(loop_, watchdog->id, [this](auto code) { on_exit(code); });
    return {};
  }

  result<void> request(rpc_id, std::string json) override {
    return write(json);
  }

  void notify(std::string json, std::function<void()> then) override {
    std::ignore = write(json);
    if (then)
      then();
  }

  std::string stderr_tail() override {
    if (errors_)
      errors_->drain();
    const auto shown = secrets_.hidden_in(stderr_text_);
    auto end = trim(shown);
    if (end.empty())
      return {};
    const auto excess = end.size() - std::min(end.size(), stderr_bytes_quoted);
    return fmt::format("; its stderr ends: {}{}", excess > 0 ? "..." : "",
                       printable(without_cut_start(end.substr(excess))));
  }

  void close(std::function<void()> done) override {
    listener_ = nullptr;
    close_pipes();
    if (exit_)
      closed_ = std::move(done);
    else
      done();
  }

private:
  result<void> write(std::string_view json) {
    if (!input_)
      return {}; // The server is exiting, and its exit will report why.
    if (input_->pending().size() > largest_backlog)
      return fail("is not reading its input");
    input_->pending().append(json).push_back('\n');
    input_->flush();
    return {};
  }

  void on_output(std::string_view bytes) {
    if (bytes.empty()) {
      lines_.end_line();
      close_pipes();
    } else if (listener_ != nullptr) {
      lines_.feed(bytes);
    }
  }

  void on_too_long() {
    if (listener_ != nullptr)
      listener_->on_unreadable("sent a message of over " +
                               in_mebibytes(largest_message));
  }

  void on_line(std::string_view line) {
    auto message = parse_message(line);
    // Output with no line end, such as a colour code, runs into the next
    // response. A request after such text may only be a log of one of ours.
    if (const auto start = line.find("{\""); !message && start != line.npos) {
      message = parse_message(line.substr(start));
      if (message &&
          (!message->contains("jsonrpc") || message->contains("method")))
        return;
    }
    if (message && listener_ != nullptr)
      listener_->on_message(*message);
  }

  void on_stderr(std::string_view bytes) {
    stderr_text_ += bytes;
    if (stderr_text_.size() > 2 * stderr_bytes_kept)
      stderr_text_.erase(0, stderr_text_.size() - stderr_bytes_kept);
  }

  void on_exit(std::optional<int> code) {
    if (output_)
      output_->drain();
    const auto why = fmt::format(
        "ended{}{}", code ? fmt::format(" with exit {}", *code) : "",
        stderr_tail());
    close_pipes();
    output_.reset();
    errors_.reset();
    exit_.reset();
    if (closed_)
      std::exchange(closed_, nullptr)();
    else
      listener_->on_gone(why);
  }

  /// Closes the pipes, which tells both the server and its watchdog to exit.
  void close_pipes() {
    input_.reset();
    parent_pipe_.reset();
  }

  io::event_loop& loop_;
  secrets secrets_;
  launch_plan plan_;
  listener* listener_ = nullptr;
  std::function<void()> closed_;
  line_splitter lines_{largest_message,
                       [this](std::string_view line) { on_line(line); },
                       [this] { on_too_long(); }};
  std::string stderr_text_;
  std::optional<io::pipe_writer> parent_pipe_;
  std::optional<io::pipe_writer> input_;
  std::optional<io::pipe_reader> output_;
  std::optional<io::pipe_reader> errors_;
  std::optional<io::exit_watcher> exit_;
};

} // namespace

std::unique_ptr<transport> over_stdio(io::event_loop& loop,
                                      const mcp_settings& settings,
                                      const environment& host) {
  return std::make_unique<stdio_transport>(loop, settings, host);
}

} // namespace troupe::core::mcp
