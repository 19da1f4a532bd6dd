#pragma once

#include "messages/interfaces/tool_server.hpp"
#include "providers/io/environment.hpp"
#include "providers/io/http.hpp"

namespace troupe::core::mcp {

using rpc_id = std::uint64_t;

inline constexpr std::size_t largest_message = std::size_t{16} << 20U;

/// Carries JSON-RPC messages to one server and back, on the event loop's
/// thread. Each error text completes the sentence "the server ...", and holds
/// no secret.
class transport {
public:
  /// Receives what the transport hears. A listener is never called from within
  /// a method of the transport, or after `close`.
  class listener {
  public:
    virtual ~listener() = default;

    virtual void on_message(const value& message) = 0;

    /// No answer to this request will come. The request may have run.
    virtual void on_failed(rpc_id id, const std::string& why) = 0;

    /// An answer was lost, and the transport cannot tell which request it was
    /// for.
    virtual void on_unreadable(const std::string& why) = 0;

    /// The request did not run, because the server has forgotten its session.
    /// `is_current` is false if a later session has already been requested.
    virtual void on_expired(rpc_id id, bool is_current) = 0;

    virtual void on_gone(const std::string& why) = 0;
  };

  virtual ~transport() = default;

  virtual result<void> open(listener& receiver) = 0;

  /// Tells the transport that the next request is `initialize`.
  virtual void begin_session() {}

  virtual void use_version(std::string_view /*version*/) {}

  virtual result<void> request(rpc_id id, std::string json) = 0;

  /// Sends a message that has no answer. `then`, if given, runs once no later
  /// message can overtake this one, which may be at once.
  virtual void notify(std::string json, std::function<void()> then) = 0;

  /// Makes sure that messages which answer no request can arrive.
  virtual void listen() {}

  /// Tells the transport that a request no longer needs an answer.
  virtual void forget(rpc_id /*id*/) {}

  /// Returns the end of the server's stderr, worded to follow an error text,
  /// since that may explain a silence.
  virtual std::string stderr_tail() { return {}; }

  /// Call this once. `done` may destroy the transport.
  virtual void close(std::function<void()> done) = 0;

  /// Tells the transport to stop using its HTTP client, which may be about to
  /// be destroyed. Any thread may call this.
  virtual void abandon() {}
};

std::unique_ptr<transport> over_stdio(io::event_loop& loop,
                                      const mcp_settings& settings,
                                      const environment& host);

std::unique_ptr<transport> over_http(io::event_loop& loop,
                                     io::http_client& http,
                                     const mcp_settings& settings);

} // namespace troupe::core::mcp
