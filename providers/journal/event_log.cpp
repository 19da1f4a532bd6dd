#include "providers/journal/event_log.hpp"

#include "messages/values/replay_state.hpp"

namespace troupe::core {
namespace {

value as_json(const token_usage& usage) {
  return {{"input_tokens", usage.input},
          {"output_tokens", usage.output},
          {"total_tokens", usage.input + usage.output},
          {"cached_tokens", usage.cached}};
}

value or_null(const std::string& text) {
  return text.empty() ? value{} : value(text);
}

double seconds(std::chrono::nanoseconds span) {
  using std::chrono::microseconds;
  return static_cast<double>(
             std::chrono::duration_cast<microseconds>(span).count()) /
         1e6;
}

/// Adds an event's type and its own fields to a line.
template <class Line>
struct describer {
  static constexpr bool brief = std::is_same_v<Line, stored_line>;

  Line& line;

  void add_long(const char* name, const shared_value& content) const {
    if (!brief)
      line[name] = content ? *content : value{};
  }

  void operator()(const events::run_started& body) const {
    line["type"] = "run_started";
    line["run"] = body.run;
    line["name"] = body.name;
    line["resumed"] = body.resumed;
  }

  void operator()(const events::run_finished& body) const {
    line["type"] = "run_finished";
    const auto result = as_json(body.result);
    for (const auto& [name, content] : result.get_ref<const value::object_t&>())
      if (!brief || name != "output")
        line[name] = content;
  }

  void operator()(const events::step_started& body) const {
    line["type"] = "step_started";
    line["kind"] = body.kind;
  }

  void operator()(const events::step_finished& body) const {
    line["type"] = "step_finished";
    line["status"] = to_string(body.state);
    line["seconds"] = seconds(body.took);
    line["error"] = or_null(body.error);
    line["recalled"] = body.restored;
    add_long("output", body.output);
  }

  void operator()(const events::model_answered& body) const {
    line["type"] = "model_answered";
    line["model"] = body.model;
    line["agent"] = body.agent;
    line["turn"] = body.turn;
    line["tool_calls"] = body.reply->calls.size();
    line["usage"] = as_json(body.reply->usage);
    if (!brief)
      line["text"] = body.reply->text;
    else if (body.reply->usage.estimated > 0)
      line["estimated_tokens"] = body.reply->usage.estimated;
  }

  void operator()(const events::context_shortened& body) const {
    line["type"] = "context_shortened";
    line["tool_results"] = body.tool_results;
    line["exchanges"] = body.exchanges;
    line["bytes"] = body.bytes;
  }

  void operator()(const events::checkpoint_recorded&) const {
    line["type"] = "noted";
  }

  void operator()(const events::briefed& body) const {
    line["type"] = "briefed";
    if (!body.agent.empty())
      line["agent"] = body.agent;
  }

  void operator()(const events::branches_counted&) const {
    line["type"] = "branches_counted";
  }

  void operator()(const events::model_asked&) const {
    line["type"] = "model_asked";
  }

  void operator()(const events::call_sent& body) const {
    line["type"] = "call_sent";
    line["sandbox"] = body.sandbox;
  }

  void operator()(const events::retrying& body) const {
    line["type"] = "retrying";
    line["error"] = body.why;
    line["seconds"] = seconds(body.delay);
  }

  void operator()(const events::tool_started& body) const {
    line["type"] = "tool_started";
    line["call"] = body.call;
    line["tool"] = body.tool;
    add_long("arguments", body.arguments);
  }

  void operator()(const events::tool_finished& body) const {
    line["type"] = "tool_finished";
    line["call"] = body.call;
    line["failed"] = body.failed;
    add_long("result", body.result);
  }

  void operator()(const events::sandbox_changed& body) const {
    line["type"] = "sandbox_changed";
    line["sandbox"] = body.sandbox;
    line["state"] = body.state;
    line["detail"] = body.detail;
    if (body.changes_lost)
      line["changes_lost"] = true;
  }

  void operator()(const events::approval_asked& body) const {
    line["type"] = "approval_asked";
    line["id"] = body.id;
    line["subject"] = body.subject;
  }

  void operator()(const events::approval_answered& body) const {
    line["type"] = "approval_answered";
    line["id"] = body.id;
    line["approved"] = body.approved;
  }

  void operator()(const events::warning& body) const {
    line["type"] = "warning";
    line["message"] = body.message;
  }
};

template <class Line>
void describe(Line& line, const event& happened) {
  line["v"] = event_format_version;
  line["time"] = seconds(happened.time.time_since_epoch());
  line["path"] = happened.path;
  std::visit(describer<Line>{line}, happened.body);
}

} // namespace

value as_json(const event& happened) {
  auto line = value::object();
  // Room is reserved because a mapping copies its members whenever it grows.
  line.get_ref<value::object_t&>().reserve(14);
  describe(line, happened);
  return line;
}

void add_in_brief(stored_line& line, const event& happened) {
  describe(line, happened);
}

value as_json(const model_usage& usage) {
  auto all = as_json(usage.tokens);
  all["model_calls"] = usage.calls;
  return all;
}

value as_json(const run_result& result) {
  auto usage = as_json(result.usage);
  value::object_t::Container& agents =
      (usage["agents"] = value::object()).get_ref<value::object_t&>();
  agents.reserve(result.usage_by_agent.size());
  for (const auto& [id, used] : result.usage_by_agent)
    agents.emplace_back(id, as_json(used));
  return {
      {"run", or_null(result.run)},
      {"status", to_string(result.state)},
      {"output",
       result.state == status::succeeded ? value(result.output) : value{}},
      {"error", or_null(result.error)},
      {"usage", std::move(usage)},
  };
}

void add_any_checkpoint(stored_line& line, const event& happened) {
  const auto& body = happened.body;
  if (const auto* recorded = std::get_if<events::checkpoint_recorded>(&body)) {
    line["note"] = recorded->name;
    line["content"] = *recorded->content;
  } else if (const auto* answered =
                 std::get_if<events::model_answered>(&body)) {
    line["note"] = checkpoint_names::reply(answered->turn);
    line["content"] = as_checkpoint(*answered->reply);
  } else if (const auto* done = std::get_if<events::tool_finished>(&body)) {
    line["note"] = done->checkpoint;
    line.nest("content", [&] {
      line["failed"] = done->failed;
      line["result"] = *done->result;
    });
  } else if (const auto* sent = std::get_if<events::call_sent>(&body)) {
    line["note"] = sent->name;
  }
}

bool event_log::wants(const event& happened) const {
  return is_public(happened);
}

void event_log::read(const event& happened) {
  if (std::holds_alternative<events::run_started>(happened.body))
    empty_the_file();
  add_line(codec_.to_show(as_json(happened)));
}

} // namespace troupe::core
