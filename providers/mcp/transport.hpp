#pragma once

#include "messages/interfaces/tool_server.hpp"
#include "providers/io/environment.hpp"
#include "providers/io/http.hpp"

namespace troupe::core::mcp {

using rpc_id = std::uint64_t;

inline constexpr std::size_t largest_message = std::size_t{16} << 20U;

/// Carries JSON-RPC messages to one server and back, on the loop's thread. Its
/// reasons finish the sentence "the server ...", and hold no secret.
class transport {
public:
  /// Never called from within a method of the transport, nor after `close`.
  class listener {
  public:
    virtual ~listener() = default;

    virtual void on_message(const value& message) = 0;

    /// No answer will come. The request may have run.
    virtual void on_failed(rpc_id id, const std::string& why) = 0;

    /// An answer was lost, and there is no telling whose.
    virtual void on_unreadable(const std::string& why) = 0;

    /// The request did not run, since the server has forgotten its session.
    /// That is `news` unless a later session has been asked for already.
    virtual void on_expired(rpc_id id, bool news) = 0;

    virtual void on_gone(const std::string& why) = 0;
  };

  virtual ~transport() = default;

  virtual result<void> open(listener& told) = 0;

  /// The next request is `initialize`.
  virtual void begin_session() {}

  virtual void use_version(std::string_view /*version*/) {}

  virtual result<void> request(rpc_id id, std::string json) = 0;

  /// Sends what has no answer. `then`, if given, runs once no later message can
  /// overtake this one, which may be at once.
  virtual void tell(std::string json, std::function<void()> then) = 0;

  /// The request needs no answer any more.
  virtual void forget(rpc_id /*id*/) {}

  /// What might explain a silence, ready to follow a reason.
  virtual std::string last_words() { return {}; }

  /// Called once. `done` may destroy the transport.
  virtual void close(std::function<void()> done) = 0;

  /// On any thread: what the transport borrowed may be about to go.
  virtual void abandon() {}
};

std::unique_ptr<transport> over_stdio(io::event_loop& loop,
                                      const mcp_settings& settings,
                                      const environment& host);

std::unique_ptr<transport> over_http(io::event_loop& loop,
                                     io::http_client& http,
                                     const mcp_settings& settings);

} // namespace troupe::core::mcp
