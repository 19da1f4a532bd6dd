// MCP's Streamable HTTP transport. Each message is a POST, which is answered
// with JSON or with server-sent events.

#include <map>

#include <fmt/format.h>

#include "messages/text/sse_parser.hpp"
#include "messages/text/text.hpp"
#include "providers/mcp/convert.hpp"
#include "providers/mcp/transport.hpp"

namespace troupe::core::mcp {
namespace {

using namespace std::chrono_literals;

constexpr auto delete_limit = 2s;

/// The most notifications and replies in flight, so that a server that pings
/// without end cannot use up connections.
constexpr std::size_t most_notices = 256;

/// One HTTP request and its reply.
class http_exchange final : public io::http_receiver {
public:
  std::function<void(const value&)> on_message;
  std::function<void(std::string_view)> on_session;
  std::function<void(const http_exchange&, const io::http_outcome&)> on_end;
  cancellation cancel;

  std::string body; ///< Empty if the reply was a stream of events.
  bool too_large = false;

  /// Cancels the request and silences its callbacks at once, since cancelling
  /// takes a turn of the loop.
  void drop() {
    dropped_ = true;
    cancel();
  }

  void header(std::string_view name, std::string_view text) override {
    if (name == "content-type")
      streams_ = lowercase(text).starts_with("text/event-stream");
    else if (name == "mcp-session-id" && on_session && !dropped_)
      on_session(text);
  }

  next receive(long status, std::string_view bytes) override {
    held_ += bytes.size();
    too_large = held_ > largest_message;
    if (too_large || dropped_)
      return next::abandon;
    if (streams_ && status == 200)
      events_.feed(bytes);
    else
      body += bytes;
    return next::more;
  }

  void finish(io::http_outcome outcome) override {
    if (outcome.status == 200 && !too_large) {
      events_.finish();
      deliver(body);
    }
    if (!dropped_)
      on_end(*this, outcome);
  }

private:
  void deliver(std::string_view json) {
    held_ = 0;
    if (dropped_ || !on_message)
      return;
    if (const auto message = parse_message(json))
      on_message(*message);
  }

  bool streams_ = false;
  bool dropped_ = false;
  std::size_t held_ = 0;
  sse_parser events_{[this](std::string_view data) { deliver(data); }};
};

bool says_expired(long status, std::string_view body) {
  // The protocol specifies 404 for an expired session. Older SDKs send this 400
  // instead.
  return status == 404 || (status == 400 && body.find("No valid session ID") !=
                                                std::string_view::npos);
}

/// Returns false if the URL's path already ends in a slash.
bool add_final_slash(std::string& url) {
  const auto path_end = std::min(url.find_first_of("?#"), url.size());
  if (url[path_end - 1] == '/')
    return false;
  url.insert(path_end, "/");
  return true;
}

std::string error_message_in(const std::string& body) {
  if (const auto json = parse_json(body))
    if (const auto words = text_field(field(*json, "error"), "message");
        !words.empty())
      return std::string{words};
  return body;
}

class http_transport final : public transport {
public:
  http_transport(io::event_loop& loop, io::http_client& http,
                 const mcp_settings& settings)
      : loop_(loop), http_(&http), settings_(settings), secrets_(settings) {}

  result<void> open(listener& receiver) override {
    const auto scheme = lowercase(settings_.url.substr(0, 8));
    if (!scheme.starts_with("http://") && !scheme.starts_with("https://"))
      return fail("has a url that does not begin with http:// or https://");
    for (const auto& [name, content] : settings_.headers)
      if (fmt::format("{}{}", name, trim(content)).find_first_of("\r\n") !=
          std::string::npos)
        return fail("has a line break in the header " + printable(name));
    listener_ = &receiver;
    return {};
  }

  void begin_session() override {
    ++sessions_begun_;
    session_.clear();
    version_.clear();
    stop_listening();
  }

  void use_version(std::string_view version) override { version_ = version; }

  result<void> request(rpc_id id, std::string json) override {
    const auto sent = std::make_shared<http_exchange>();
    sent->on_message = [this](const value& message) {
      listener_->on_message(message);
    };
    if (version_.empty())
      sent->on_session = [this](std::string_view name) { session_ = name; };
    sent->on_end = [this, id, handshake = version_.empty() ? json : "",
                    in_session = !session_.empty(), begun = sessions_begun_](
                       const auto& reply, const auto& outcome) {
      requests_.erase(id);
      // Older SDKs redirect /mcp to /mcp/. Trying that path, rather than
      // following the redirect, keeps the headers with the host that they are
      // meant for.
      const bool moved = outcome.status == 307 || outcome.status == 308;
      if (moved && !handshake.empty() && add_final_slash(settings_.url) &&
          request(id, handshake))
        return;
      if (in_session && says_expired(outcome.status, reply.body))
        listener_->on_expired(id, begun == sessions_begun_);
      else
        listener_->on_failed(id, why_unanswered(reply, outcome));
    };
    if (!start("POST", std::move(json), sent))
      return fail("has been stopped");
    requests_.emplace(id, sent);
    return {};
  }

  void notify(std::string json, std::function<void()> then) override {
    if (!then && notices_.size() >= most_notices)
      return;
    const auto sent = std::make_shared<http_exchange>();
    const auto number = ++last_notice_;
    // A refusal is not reported, because the next request will be refused too.
    sent->on_end = [this, number, then = std::move(then)](const auto&,
                                                          const auto&) {
      notices_.erase(number);
      if (then)
        then();
    };
    if (start("POST", std::move(json), sent))
      notices_.emplace(number, sent);
  }

  /// The server's own messages come on a GET. One that has ended is opened
  /// again with the next request, unless the server refused it.
  void listen() override {
    if (listening_ || refuses_listening_)
      return;
    const auto sent = std::make_shared<http_exchange>();
    sent->on_message = [this](const value& message) {
      listener_->on_message(message);
    };
    sent->on_end = [this](const auto&, const auto& outcome) {
      refuses_listening_ = outcome.status == 405;
      listening_.reset();
    };
    if (start("GET", {}, sent))
      listening_ = sent;
  }

  void forget(rpc_id id) override {
    if (const auto held = requests_.extract(id))
      held.mapped()->drop();
  }

  void close(std::function<void()> done) override {
    stop_listening();
    for (auto* all : {&requests_, &notices_})
      for (const auto& [id, open] : std::exchange(*all, {}))
        open->drop();
    const auto sent = std::make_shared<http_exchange>();
    if (session_.empty() || !start("DELETE", {}, sent))
      return done();
    closed_ = std::move(done);
    delete_request_ = sent;
    sent->on_end = [this](const auto&, const auto&) { finish_closing(); };
    delete_timer_.emplace(loop_, [this] { finish_closing(); })
        .start(delete_limit);
  }

  void abandon() override { http_ = nullptr; }

private:
  void stop_listening() {
    if (listening_)
      std::exchange(listening_, nullptr)->drop();
  }

  bool start(const char* method, std::string body,
             const std::shared_ptr<http_exchange>& sent) {
    auto* http = http_.load();
    if (http == nullptr)
      return false;
    sent->cancel = http->post({.url = settings_.url,
                               .headers = headers(),
                               .body = std::move(body),
                               // The session's own time limit expires first.
                               .idle_limit = settings_.timeout + 1min,
                               .method = method,
                               .at_most_once = true},
                              sent);
    return true;
  }

  std::vector<std::string> headers() const {
    std::vector<std::string> all{"Content-Type: application/json",
                                 "Accept: application/json, text/event-stream"};
    if (!session_.empty())
      all.push_back("Mcp-Session-Id: " + session_);
    if (!version_.empty())
      all.push_back("MCP-Protocol-Version: " + version_);
    for (const auto& [name, content] : settings_.headers)
      all.push_back(fmt::format("{}: {}", name, trim(content)));
    return all;
  }

  std::string why_unanswered(const http_exchange& reply,
                             const io::http_outcome& outcome) const {
    if (reply.too_large)
      return "sent a message of over " + in_mebibytes(largest_message);
    if (outcome.broken && outcome.status < 300)
      return "gave no answer: " + secrets_.quote(outcome.broken->message);
    const auto words = secrets_.quote(error_message_in(reply.body));
    const auto* remark = outcome.status < 300 ? " and no result"
                         : outcome.status < 400
                             ? ", a redirect, which is not followed"
                             : "";
    return fmt::format("answered with HTTP {}{}{}{}", outcome.status, remark,
                       words.empty() ? "" : ": ", words);
  }

  void finish_closing() {
    std::exchange(delete_request_, nullptr)->drop();
    delete_timer_.reset();
    std::exchange(closed_, nullptr)();
  }

  io::event_loop& loop_;
  std::atomic<io::http_client*> http_;
  mcp_settings settings_;
  secrets secrets_;
  listener* listener_ = nullptr;
  std::string session_;
  std::string version_;
  std::uint64_t sessions_begun_ = 0;
  std::uint64_t last_notice_ = 0;
  std::map<std::uint64_t, std::shared_ptr<http_exchange>> requests_;
  std::map<std::uint64_t, std::shared_ptr<http_exchange>> notices_;
  std::shared_ptr<http_exchange> listening_;
  bool refuses_listening_ = false;
  std::shared_ptr<http_exchange> delete_request_;
  std::optional<io::timer> delete_timer_;
  std::function<void()> closed_;
};

} // namespace

std::unique_ptr<transport> over_http(io::event_loop& loop,
                                     io::http_client& http,
                                     const mcp_settings& settings) {
  return std::make_unique<http_transport>(loop, http, settings);
}

} // namespace troupe::core::mcp
