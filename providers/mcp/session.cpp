#include "providers/mcp/session.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "messages/schema/tool_arguments.hpp"
#include "messages/text/text.hpp"
#include "providers/mcp/convert.hpp"

namespace troupe::core::mcp {
namespace {

constexpr std::size_t most_in_flight = 64;

/// The protocol versions that the client accepts. Tools look the same in all of
/// them.
constexpr std::array<std::string_view, 4> known_versions{
    "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"};

/// The client does not offer the newest version, which lets a server drop a
/// stream before the answer and make the client poll.
constexpr std::string_view offered_version = known_versions[2];

constexpr int method_not_found = -32601;

std::string request_json(rpc_id id, const char* method, value params,
                         const shared_value& arguments) {
  if (arguments)
    params["arguments"] = *arguments;
  return fmt::format(R"({{"jsonrpc":"2.0","id":{},"method":"{}","params":{}}})",
                     id, method, to_json(params));
}

/// Reads a response's id. Returns zero, which no request has, if the id cannot
/// be one of ours.
rpc_id id_in(const value& id) {
  if (id.is_number_unsigned())
    return id.get<rpc_id>();
  // Some servers hand a number back as text.
  return id.is_string()
             ? std::strtoull(id.get_ref<const std::string&>().c_str(), nullptr,
                             10)
             : 0;
}

} // namespace

session::session(io::event_loop& loop, mcp_settings settings,
                 std::unique_ptr<transport> carrier)
    : loop_(loop), settings_(std::move(settings)), secrets_(settings_),
      transport_(std::move(carrier)) {}

void session::list(rpc_id id, std::function<void(result<tool_list>)> done) {
  if (tools_)
    return done(tools_);
  list_callbacks_.emplace(id, std::move(done));
  if (listing_)
    return;
  listing_.emplace();
  version_being_listed_ = list_version_;
  ask_for_page({});
}

void session::call(rpc_id id, std::string name, shared_value arguments,
                   std::function<void(tool_result)> done) {
  if (!arguments || arguments->is_null())
    arguments = share(value::object());
  if (!arguments->is_object())
    return done(failure("the arguments must be a JSON object"));
  if (const auto fit = check(name, *arguments); !fit)
    return done(failure(fit.error().message));
  enqueue(id, {.method = "tools/call",
               .params = {{"name", std::move(name)}},
               .arguments = std::move(arguments),
               .done = [this, done = std::move(done)](const answer& given) {
                 done(given ? result_of(**given, secrets_)
                            : failure(with_server_name(given.error().message)));
               }});
}

/// A schema that troupe cannot check is left to its server, which must check
/// every call anyway.
result<void> session::check(const std::string& tool, const value& arguments) {
  const auto written = schemas_.find(tool);
  if (written == schemas_.end())
    return {};
  const auto [known, is_new] = compiled_.try_emplace(tool);
  if (is_new)
    known->second = json_schema::compile(written->second).value_or(nullptr);
  return known->second ? check_arguments(tool, *known->second, arguments)
                       : result<void>{};
}

void session::cancel_request(rpc_id id) {
  list_callbacks_.erase(id);
  waiting_.erase(id);
  if (in_flight_.erase(id) == 0)
    return;
  notify_cancelled(id);
  transport_->forget(id);
  advance_soon();
}

void session::stop(std::function<void()> done) {
  if (phase_ == phase::closed)
    return done();
  stop_callbacks_.push_back(std::move(done));
  waiting_.clear();
  in_flight_.clear();
  list_callbacks_.clear();
  listing_.reset();
  close("has been stopped");
}

void session::begin_handshake() {
  const bool first = phase_ == phase::unopened;
  phase_ = phase::handshake;
  if (first)
    if (const auto opened = transport_->open(*this); !opened)
      return fail_handshake(opened.error().message);
  handshake_limit_
      .emplace(loop_,
               [this] {
                 fail_handshake(timeout_text() + transport_->stderr_tail());
               })
      .start(settings_.timeout);
  transport_->begin_session();
  handshake_id_ = new_id();
  send(handshake_id_,
       {.method = "initialize",
        .params = {{"protocolVersion", offered_version},
                   {"capabilities", value::object()},
                   {"clientInfo", {{"name", "troupe"}, {"version", "1"}}}},
        .done = [this](const answer& given) { on_handshake(given); }});
}

void session::on_handshake(const answer& given) {
  if (!given)
    return fail_handshake(given.error().message);
  const auto version = text_field(**given, "protocolVersion");
  if (std::ranges::find(known_versions, version) == known_versions.end())
    return fail_handshake(
        fmt::format("speaks version '{}' of the protocol, and troupe speaks {}",
                    secrets_.quote(version), fmt::join(known_versions, ", ")));
  transport_->use_version(version);
  announces_changes_ = field(field(field(**given, "capabilities"), "tools"),
                             "listChanged") == true;
  transport_->notify(
      R"({"jsonrpc":"2.0","method":"notifications/initialized"})",
      [this, mine = handshake_id_] {
        if (phase_ != phase::handshake || handshake_id_ != mine)
          return;
        phase_ = phase::ready;
        has_served_ = true;
        handshake_limit_.reset();
        advance_soon();
      });
}

void session::fail_handshake(const std::string& why) {
  handshake_limit_.reset();
  in_flight_.erase(handshake_id_);
  transport_->forget(handshake_id_);
  if (!has_served_)
    return close("did not start: it " + why);
  phase_ = phase::expired;
  for (auto& [id, asked] : std::exchange(waiting_, {}))
    asked.done(fail("ended its session and gave no new one: it " + why));
}

void session::ask_for_page(const std::string& cursor) {
  auto params = value::object();
  if (!cursor.empty())
    params["cursor"] = cursor;
  page_ = new_id();
  enqueue(page_, {.method = "tools/list",
                  .params = std::move(params),
                  .done = [this](const answer& given) { on_page(given); }});
}

void session::on_page(const answer& given) {
  if (!listing_)
    return;
  const auto cursor = given ? listing_->add(**given) : fail(given.error());
  if (!cursor)
    return finish_listing(fail(with_server_name(cursor.error().message)));
  if (!cursor->empty())
    return ask_for_page(*cursor);
  const auto listed = listing_->take();
  // A list that changed while it was being read is asked for again next time.
  if (version_being_listed_ == list_version_) {
    tools_ = listed;
    schemas_ = std::move(listing_->schemas);
    compiled_.clear();
  }
  finish_listing(listed);
}

void session::forget_list() {
  tools_.reset();
  schemas_.clear();
  ++list_version_;
}

void session::finish_listing(const result<tool_list>& outcome) {
  listing_.reset();
  for (auto& [id, done] : std::exchange(list_callbacks_, {}))
    done(outcome);
}

void session::enqueue(rpc_id id, request asked) {
  if (phase_ >= phase::closing)
    return asked.done(fail(why_closed_));
  waiting_.emplace(id, std::move(asked));
  advance_soon();
}

/// Sends waiting requests on the loop's next turn. If it sent them at once,
/// then when many calls are cancelled together, each would make room for a call
/// that is about to be cancelled too.
void session::advance_soon() {
  if (waiting_.empty() || std::exchange(advance_is_posted_, true))
    return;
  loop_.post([self = shared_from_this()] {
    self->advance_is_posted_ = false;
    self->advance();
  });
}

void session::advance() {
  if (waiting_.empty())
    return;
  if (phase_ == phase::unopened || phase_ == phase::expired)
    begin_handshake();
  if (phase_ != phase::ready)
    return;
  if (announces_changes_)
    transport_->listen();
  // A request for the tool list does not wait behind slow calls.
  if (auto page = waiting_.extract(page_))
    send(page.key(), std::move(page.mapped()));
  while (!waiting_.empty() && in_flight_.size() < most_in_flight) {
    auto next = waiting_.extract(waiting_.begin());
    send(next.key(), std::move(next.mapped()));
  }
}

void session::send(rpc_id id, request asked) {
  auto json = request_json(id, asked.method, asked.params, asked.arguments);
  if (json.size() > largest_message)
    return asked.done(
        fail("is sent nothing over " + in_mebibytes(largest_message)));
  if (const auto sent = transport_->request(id, std::move(json)); !sent)
    return asked.done(fail(sent.error()));
  // The handshake has a time limit of its own, and the protocol forbids
  // cancelling it.
  if (id != handshake_id_) {
    asked.limit = std::make_unique<io::timer>(
        loop_, [this, id] { fail_in_flight(id, timeout_text()); });
    asked.limit->start(settings_.timeout);
  }
  in_flight_.emplace(id, std::move(asked));
}

void session::on_message(const value& message) {
  if (!message.is_array())
    return take(message);
  for (const auto& part : message)
    take(part);
}

void session::take(const value& message) {
  const auto& id = field(message, "id");
  if (phase_ < phase::closing &&
      text_field(message, "method") == "notifications/tools/list_changed")
    forget_list();
  if (phase_ >= phase::closing || id.is_null())
    return;
  if (const auto method = text_field(message, "method"); !method.empty()) {
    if (message.contains("jsonrpc")) // Otherwise it is a log line.
      serve(id, method);
    return;
  }
  const auto& outcome = field(message, "result");
  if (const auto& refusal = field(message, "error"); !refusal.is_null()) {
    const auto words = text_field(refusal, "message");
    settle(id_in(id), fail("answered with an error: " +
                           secrets_.quote(words.empty() ? to_text(refusal)
                                                        : std::string{words})));
  } else if (outcome.is_object()) {
    settle(id_in(id), &outcome);
  } else if (message.contains("jsonrpc")) { // Otherwise it is a log line.
    settle(id_in(id), fail("answered without a result"));
  }
}

void session::serve(const value& id, std::string_view method) {
  value reply{{"jsonrpc", "2.0"}, {"id", id}};
  if (method == "ping")
    reply["result"] = value::object();
  else
    reply["error"] = {{"code", method_not_found},
                      {"message", "Method not found"}};
  transport_->notify(to_json(reply), nullptr);
}

void session::settle(rpc_id id, const answer& given) {
  auto held = in_flight_.extract(id);
  if (!held)
    return;
  transport_->forget(id);
  held.mapped().done(given);
  advance_soon();
}

void session::fail_in_flight(rpc_id id, const std::string& why) {
  if (id != handshake_id_ && in_flight_.contains(id))
    notify_cancelled(id);
  settle(id, fail(why));
}

void session::notify_cancelled(rpc_id id) {
  transport_->notify(fmt::format(R"({{"jsonrpc":"2.0",)"
                                 R"("method":"notifications/cancelled",)"
                                 R"("params":{{"requestId":{}}}}})",
                                 id),
                     nullptr);
}

void session::on_failed(rpc_id id, const std::string& why) {
  settle(id, fail(why));
}

void session::on_unreadable(const std::string& why) {
  while (!in_flight_.empty())
    fail_in_flight(in_flight_.begin()->first, why);
}

void session::on_expired(rpc_id id, bool is_current) {
  if (is_current && phase_ == phase::ready)
    phase_ = phase::expired;
  auto held = in_flight_.extract(id);
  if (!held)
    return;
  auto& asked = held.mapped();
  asked.limit.reset();
  if (std::exchange(asked.was_retried, true))
    asked.done(fail("keeps forgetting its session"));
  else
    waiting_.insert(std::move(held));
  advance_soon();
}

void session::on_gone(const std::string& why) {
  close(has_served_ ? why : "did not start: it " + why);
}

void session::close(const std::string& why) {
  if (phase_ >= phase::closing)
    return;
  phase_ = phase::closing;
  why_closed_ = why;
  handshake_limit_.reset();
  in_flight_.erase(handshake_id_);
  for (auto* unanswered : {&in_flight_, &waiting_})
    for (auto& [id, asked] : std::exchange(*unanswered, {}))
      asked.done(fail(why));
  transport_->close([self = shared_from_this()] {
    self->phase_ = phase::closed;
    for (const auto& done : std::exchange(self->stop_callbacks_, {}))
      done();
  });
}

std::string session::with_server_name(std::string_view why) const {
  return fmt::format("the MCP server '{}' {}", settings_.name, why);
}

std::string session::timeout_text() const {
  return fmt::format("timed out after {:g} s",
                     std::chrono::duration<double>{settings_.timeout}.count());
}

} // namespace troupe::core::mcp
