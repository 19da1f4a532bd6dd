#pragma once

#include <deque>
#include <map>
#include <set>

#include "messages/interfaces/clients.hpp"

namespace troupe::core {

/// The server's side of MCP, with no I/O. The session speaks both the revisions
/// that begin with `initialize` and those in which each request names its
/// revision.
class mcp_server_session {
public:
  mcp_server_session(std::vector<tool_spec> tools, std::string version)
      : tools_(std::move(tools)), version_(std::move(version)) {}

  /// Handles one line from the client.
  void take(std::string_view line);
  void refuse_a_line(std::string why);

  void answer(request_id id, const tool_result& shown);
  void fail_open_calls(const std::string& why);
  bool has_open_calls() const { return !open_.empty(); }

  /// Returns the requests that may go to the sandbox now. Calls are held back
  /// while many are under way or `unread` bytes of answers are many, so that a
  /// client which does not read cannot fill the memory.
  std::vector<client_request> take_requests(std::size_t unread);

  /// Roughly the memory of the calls that are held back.
  std::size_t bytes_held() const { return bytes_held_; }

  std::string lines; ///< The output that waits to be sent to the client.

private:
  struct requester {
    value id;
    bool names_its_revision = false;
    /// For a request in a batch, the batch's answers. They are sent when their
    /// last holder is destroyed.
    std::shared_ptr<value> batch;
    std::vector<std::string> unknown_arguments;
  };

  struct held_call {
    client_request request;
    std::size_t bytes = 0;
  };

  void take_message(const value& message, std::shared_ptr<value> batch);
  void take_request(std::string_view method, const value& parameters,
                    const requester& from);
  void call_tool(const value& parameters, const requester& from);
  void cancel_call(const value& id);
  value tool_list() const;
  value identity() const { return {{"name", "troupe"}, {"version", version_}}; }
  void reply(const requester& to, value outcome);
  void send_error(const requester& to, int code, std::string why,
                  value details = {});
  void send(const requester& to, const char* key, value content);

  std::vector<tool_spec> tools_;
  std::string version_;
  request_id last_request_id_ = 0;
  std::map<std::string, request_id>
      request_ids_; ///< The key is the JSON-RPC id, as JSON text.
  std::map<request_id, requester> open_;
  std::deque<held_call> held_;
  std::size_t bytes_held_ = 0;
  std::size_t bytes_of_each_ = 0; ///< For each message of the current line.
  std::set<request_id> under_way_;
  std::vector<client_request> cancellations_;
};

} // namespace troupe::core
