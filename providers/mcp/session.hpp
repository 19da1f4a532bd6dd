#pragma once

#include <map>

#include "messages/schema/json_schema.hpp"
#include "providers/mcp/listing.hpp"
#include "providers/mcp/secrets.hpp"
#include "providers/mcp/transport.hpp"

namespace troupe::core::mcp {

/// The client's side of MCP, over any transport. A session runs on the event
/// loop's thread, and must be stopped there before it is destroyed.
//
//  unopened --request--> handshake --initialized-> ready
//                          |  ^                      |
//                 no start |  '---session expired----| died, or stop
//                          v                         |
//                        closing <-------------------'
//                          '--nothing is left--> closed
class session final : public std::enable_shared_from_this<session>,
                      public transport::listener {
public:
  session(io::event_loop& loop, mcp_settings settings,
          std::unique_ptr<transport> carrier);

  /// Any thread may call these three methods.
  rpc_id new_id() { return ++last_id_; }
  std::uint64_t list_version() const { return list_version_; }
  void abandon() { transport_->abandon(); }

  void list(rpc_id id, std::function<void(result<tool_list>)> done);
  void call(rpc_id id, std::string name, shared_value arguments,
            std::function<void(tool_result)> done);
  void cancel_request(rpc_id id);
  void stop(std::function<void()> done);

private:
  enum class phase : std::uint8_t {
    unopened,
    handshake,
    /// The server has forgotten the session. The next request starts a new
    /// handshake.
    expired,
    ready,
    closing,
    closed,
  };

  using answer = result<const value*>;

  struct request {
    const char* method = nullptr;
    value params;
    /// A tool call's arguments, which are not copied until the call is sent.
    shared_value arguments;
    std::function<void(const answer&)> done;
    /// True once an expired session has refused the request.
    bool was_retried = false;
    std::unique_ptr<io::timer> limit;
  };

  void on_message(const value& message) override;
  void on_failed(rpc_id id, const std::string& why) override;
  void on_unreadable(const std::string& why) override;
  void on_expired(rpc_id id, bool is_current) override;
  void on_gone(const std::string& why) override;

  void begin_handshake();
  void on_handshake(const answer& given);
  void fail_handshake(const std::string& why);

  void ask_for_page(const std::string& cursor);
  void on_page(const answer& given);
  void finish_listing(const result<tool_list>& outcome);

  void forget_list();
  result<void> check(const std::string& tool, const value& arguments);

  void enqueue(rpc_id id, request asked);
  void advance_soon();
  void advance();
  void send(rpc_id id, request asked);
  void take(const value& message);
  void serve(const value& id, std::string_view method);
  void settle(rpc_id id, const answer& given);
  void fail_in_flight(rpc_id id, const std::string& why);
  void notify_cancelled(rpc_id id);
  void close(const std::string& why);

  std::string with_server_name(std::string_view why) const;
  std::string timeout_text() const;

  io::event_loop& loop_;
  mcp_settings settings_;
  secrets secrets_;
  std::unique_ptr<transport> transport_;
  std::atomic<rpc_id> last_id_ = 0;

  phase phase_ = phase::unopened;
  bool has_served_ = false;
  bool advance_is_posted_ = false;
  rpc_id handshake_id_ = 0;
  std::optional<io::timer> handshake_limit_;
  std::string why_closed_;
  std::vector<std::function<void()>> stop_callbacks_;

  std::map<rpc_id, request> waiting_; ///< Ids sort in order of arrival.
  std::map<rpc_id, request> in_flight_;

  std::map<rpc_id, std::function<void(result<tool_list>)>> list_callbacks_;
  std::optional<listing> listing_;
  rpc_id page_ = 0;
  tool_list tools_;
  bool announces_changes_ = false;
  std::atomic<std::uint64_t> list_version_ = 0;
  std::uint64_t version_being_listed_ = 0;
  std::map<std::string, value> schemas_;
  /// A schema is compiled at its tool's first call. It is null if that failed.
  std::map<std::string, std::shared_ptr<const json_schema>> compiled_;
};

} // namespace troupe::core::mcp
