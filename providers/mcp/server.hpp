#pragma once

#include <map>

#include "messages/interfaces/clients.hpp"

namespace troupe::core {

/// The server's side of MCP, with no I/O. It speaks the revisions that begin
/// with `initialize`, and those in which each request names its own.
class mcp_server_session {
public:
  mcp_server_session(std::vector<tool_spec> tools, std::string version)
      : tools_(std::move(tools)), version_(std::move(version)) {}

  /// One line from the client.
  void take(std::string_view line);
  void refuse_a_line(std::string why);

  void answer(request_id id, const tool_result& shown);
  void fail_open_calls(const std::string& why);
  bool has_open_calls() const { return !open_.empty(); }

  std::string lines;                    ///< For the client.
  std::vector<client_request> requests; ///< For the sandbox.

private:
  struct asker {
    value id;
    bool names_its_revision = false;
    /// If it came in a batch: the answers, which leave with their last holder.
    std::shared_ptr<value> batch;
  };

  void take_message(const value& message, std::shared_ptr<value> batch);
  void take_request(std::string_view method, const value& parameters,
                    const asker& from);
  void call_tool(const value& parameters, const asker& from);
  void withdraw(const value& id);
  value tool_list() const;
  value identity() const { return {{"name", "troupe"}, {"version", version_}}; }
  void reply(const asker& to, value outcome);
  void complain(const asker& to, int code, std::string why, value details = {});
  void send(const asker& to, const char* key, value content);

  std::vector<tool_spec> tools_;
  std::string version_;
  request_id last_request_id_ = 0;
  std::map<std::string, request_id>
      request_ids_; ///< By the request's id, as JSON.
  std::map<request_id, asker> open_;
};

} // namespace troupe::core
