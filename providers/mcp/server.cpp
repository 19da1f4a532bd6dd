#include "providers/mcp/server.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

enum rpc_error : int {
  unparsable = -32700,
  not_a_request = -32600,
  no_such_method = -32601,
  bad_parameters = -32602,
  server_failed = -32603,
  no_such_revision = -32022,
};

/// The protocol revisions that troupe serves, newest first. All but the newest
/// begin a session with `initialize`.
constexpr std::array<std::string_view, 5> revisions_served{
    "2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};

constexpr std::size_t most_calls_under_way = 1024;
constexpr std::size_t most_bytes_unread = std::size_t{16} << 20U;
constexpr std::size_t memory_of_a_call = 512;

constexpr std::size_t most_arguments_named = 20;

/// A batch's answers are all kept until its last call ends.
constexpr std::size_t longest_batch = 10'000;

value offered_capabilities() {
  return {{"tools", value::object()}};
}

} // namespace

void mcp_server_session::take(std::string_view line) {
  if (trim(line).empty())
    return;
  const auto message = parse_json(line);
  if (!message)
    return refuse_a_line("the line is not JSON");
  bytes_of_each_ = line.size();
  if (!message->is_array() || message->empty())
    return take_message(*message, nullptr);
  if (message->size() > longest_batch)
    return send_error(
        {}, not_a_request,
        fmt::format("a batch has at most {} messages", longest_batch));
  bytes_of_each_ /= message->size();
  const std::shared_ptr<value> batch{
      new value(value::array()), [this](value* answers) {
        if (!answers->empty())
          lines.append(to_json(*answers)).push_back('\n');
        delete answers;
      }};
  for (const auto& each : *message)
    take_message(each, batch);
}

void mcp_server_session::refuse_a_line(std::string why) {
  send_error({}, unparsable, std::move(why));
}

void mcp_server_session::take_message(const value& message,
                                      std::shared_ptr<value> batch) {
  const auto& id = field(message, "id");
  const auto& method = field(message, "method");
  const auto& parameters = field(message, "params");
  requester from{.batch = std::move(batch)};
  if (id.is_string() || id.is_number())
    from.id = id;
  // This server sends no requests, so it ignores responses.
  if (method.is_null() &&
      (message.contains("result") || message.contains("error")))
    return;
  if (text_field(message, "jsonrpc") != "2.0" || !method.is_string() ||
      (message.contains("id") && from.id.is_null()))
    return send_error(from, not_a_request,
                      "this is not a JSON-RPC 2.0 request");
  if (from.id.is_null())
    return method == "notifications/cancelled"
               ? cancel_call(field(parameters, "requestId"))
               : void();
  if (request_ids_.contains(to_json(id)))
    return send_error(from, not_a_request,
                      "a request with this id is still open");
  const auto& about = field(parameters, "_meta");
  const auto& revision =
      field(about, "io.modelcontextprotocol/protocolVersion");
  from.names_its_revision = !revision.is_null() || method == "server/discover";
  if (!revision.is_null() &&
      std::ranges::count(revisions_served, to_text(revision)) == 0)
    return send_error(
        from, no_such_revision, "Unsupported protocol version",
        {{"supported", revisions_served}, {"requested", revision}});
  if (!revision.is_null() &&
      !field(about, "io.modelcontextprotocol/clientCapabilities").is_object())
    return send_error(from, bad_parameters,
                      "_meta lacks the client's capabilities");
  take_request(text_field(message, "method"), parameters, from);
}

void mcp_server_session::take_request(std::string_view method,
                                      const value& parameters,
                                      const requester& from) {
  const auto cacheable = [&](value outcome) {
    if (from.names_its_revision)
      outcome.update({{"ttlMs", 0}, {"cacheScope", "private"}});
    return outcome;
  };
  if (method == "initialize") {
    const auto known =
        std::find(revisions_served.begin() + 1, revisions_served.end(),
                  text_field(parameters, "protocolVersion"));
    reply(from,
          {{"protocolVersion",
            known != revisions_served.end() ? *known : revisions_served[1]},
           {"capabilities", offered_capabilities()},
           {"serverInfo", identity()}});
  } else if (method == "server/discover") {
    reply(from, cacheable({{"supportedVersions", revisions_served},
                           {"capabilities", offered_capabilities()}}));
  } else if (method == "ping") {
    reply(from, value::object());
  } else if (method == "tools/list" && !field(parameters, "cursor").is_null()) {
    send_error(from, bad_parameters, "the list has one page, and no cursor");
  } else if (method == "tools/list") {
    reply(from, cacheable({{"tools", tool_list()}}));
  } else if (method == "tools/call") {
    call_tool(parameters, from);
  } else {
    send_error(from, no_such_method,
               fmt::format("there is no method named '{}'", excerpt(method)));
  }
}

value mcp_server_session::tool_list() const {
  auto list = value::array();
  for (const auto& spec : tools_)
    list.push_back({{"name", spec.name},
                    {"description", spec.description},
                    {"inputSchema", spec.parameters},
                    {"annotations", {{"readOnlyHint", spec.only_reads}}}});
  return list;
}

void mcp_server_session::call_tool(const value& parameters,
                                   const requester& from) {
  const std::string name{text_field(parameters, "name")};
  const auto& arguments = field(parameters, "arguments");
  const auto called = std::ranges::find(tools_, name, &tool_spec::name);
  if (called == tools_.end())
    return send_error(
        from, bad_parameters,
        fmt::format("there is no tool named '{}'", excerpt(name)));
  if (!arguments.is_null() && !arguments.is_object())
    return send_error(from, bad_parameters, "'arguments' must be an object");
  auto& unknown =
      open_.emplace(request_ids_[to_json(from.id)] = ++last_request_id_, from)
          .first->second.unknown_arguments;
  for (const auto& each : arguments.items())
    if (unknown.size() < most_arguments_named &&
        !field(called->parameters, "properties").contains(each.key()))
      unknown.push_back(excerpt(each.key()));
  held_.push_back(
      {{last_request_id_,
        client_tool_call{
            name, share(arguments.is_null() ? value::object() : arguments)}},
       memory_of_a_call + bytes_of_each_});
  bytes_held_ += held_.back().bytes;
}

void mcp_server_session::cancel_call(const value& id) {
  if (const auto known = request_ids_.extract(to_json(id))) {
    open_.erase(known.mapped());
    if (under_way_.contains(known.mapped()))
      cancellations_.push_back({known.mapped(), client_cancel{}});
  }
}

std::vector<client_request>
mcp_server_session::take_requests(std::size_t unread) {
  auto ready = std::exchange(cancellations_, {});
  for (; !held_.empty() && under_way_.size() < most_calls_under_way &&
         unread < most_bytes_unread;
       held_.pop_front()) {
    auto& [request, bytes] = held_.front();
    bytes_held_ -= bytes;
    if (!open_.contains(request.id))
      continue;
    under_way_.insert(request.id);
    ready.push_back(std::move(request));
  }
  return ready;
}

void mcp_server_session::answer(request_id id, const tool_result& shown) {
  under_way_.erase(id);
  const auto known = open_.extract(id);
  if (!known)
    return;
  request_ids_.erase(to_json(known.mapped().id));
  auto content = value::array({{{"type", "text"}, {"text", shown.text}}});
  for (const auto& picture : shown.images)
    content.push_back({{"type", "image"},
                       {"data", picture.base64},
                       {"mimeType", media_type(picture.format)}});
  // Clients know this wrapper of a plain text from Python's SDK.
  auto data = shown.data ? *shown.data : value{{"result", shown.text}};
  // The call has still run, as clients of the first release expect.
  if (const auto& unknown = known.mapped().unknown_arguments;
      !unknown.empty()) {
    data["unknown_arguments"] = unknown;
    content.push_back(
        {{"type", "text"},
         {"text", fmt::format("This tool has no such argument, and ignored: {}",
                              fmt::join(unknown, ", "))}});
  }
  value outcome{{"content", std::move(content)}, {"isError", shown.failed}};
  // Some clients show a model the data in place of the content.
  if (shown.images.empty())
    outcome["structuredContent"] = std::move(data);
  reply(known.mapped(), std::move(outcome));
}

void mcp_server_session::fail_open_calls(const std::string& why) {
  request_ids_.clear();
  for (const auto& each : std::exchange(open_, {}))
    send_error(each.second, server_failed, why);
}

void mcp_server_session::reply(const requester& to, value outcome) {
  if (to.names_its_revision)
    outcome.update(
        {{"resultType", "complete"},
         {"_meta", {{"io.modelcontextprotocol/serverInfo", identity()}}}});
  send(to, "result", std::move(outcome));
}

void mcp_server_session::send_error(const requester& to, int code,
                                    std::string why, value details) {
  value problem{{"code", code}, {"message", std::move(why)}};
  if (!details.is_null())
    problem["data"] = std::move(details);
  send(to, "error", std::move(problem));
}

void mcp_server_session::send(const requester& to, const char* key,
                              value content) {
  value message{{"jsonrpc", "2.0"}, {"id", to.id}, {key, std::move(content)}};
  if (to.batch)
    to.batch->push_back(std::move(message));
  else
    lines.append(to_json(message)).push_back('\n');
}

} // namespace troupe::core
