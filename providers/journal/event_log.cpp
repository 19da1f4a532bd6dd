#include "providers/journal/event_log.hpp"

#include <cmath>

#include <sys/stat.h>

#include "messages/values/stored_images.hpp"

namespace troupe::core {
namespace {

template <class Line>
void add_usage(Line& fields, const token_usage& usage) {
  fields["input_tokens"] = usage.input;
  fields["output_tokens"] = usage.output;
  fields["total_tokens"] = usage.input + usage.output;
  fields["cached_tokens"] = usage.cached;
  if (usage.cache_written > 0)
    fields["cache_write_tokens"] = usage.cache_written;
  // Rounding removes the noise that a long sum leaves in the last digits.
  if (usage.cost)
    fields["cost"] = std::round(*usage.cost * 1e12) / 1e12;
  else
    fields["cost"] = nullptr;
}

value or_null(const std::string& text) {
  return text.empty() ? value{} : value(text);
}

void add_seconds(stored_line& line, const char* name,
                 std::chrono::nanoseconds span) {
  line[name] = std::chrono::duration_cast<std::chrono::microseconds>(span);
}

void add_seconds(value& line, const char* name, std::chrono::nanoseconds span) {
  using namespace std::chrono_literals;
  line[name] = static_cast<double>(span / 1us) / 1e6;
}

/// The output may be long, so the journal's line leaves it out without a copy.
value described(const run_result& result, bool with_output) {
  auto usage = as_json(result.usage);
  value::object_t::Container& agents =
      (usage["agents"] = value::object()).get_ref<value::object_t&>();
  agents.reserve(result.usage_by_agent.size());
  for (const auto& [id, used] : result.usage_by_agent)
    agents.emplace_back(id, as_json(used));
  value fields{{"run", or_null(result.run)},
               {"status", to_string(result.state)},
               {"output", nullptr},
               {"error", or_null(result.error)},
               {"usage", std::move(usage)},
               {"items",
                {{"succeeded", result.items.succeeded},
                 {"failed", result.items.failed},
                 {"skipped", result.items.skipped}}},
               {"reused", result.replies_reused}};
  if (result.state == status::waiting) {
    auto& waiting = fields["waiting"] = value::array();
    for (const auto& [id, path, subject] : result.waiting)
      waiting.push_back({{"id", id}, {"path", path}, {"subject", subject}});
  }
  if (const auto& trace = result.trace)
    fields["trace"] = {{"id", trace->id},
                       {"spans_sent", trace->sent},
                       {"spans_dropped", trace->dropped}};
  if (!with_output)
    fields.erase("output");
  else if (result.state == status::succeeded)
    fields["output"] = result.output;
  return fields;
}

/// Adds the fields that `as_checkpoint` makes, without copying the reply into a
/// tree first. A test holds the two to the same text.
void add_reply(stored_line& line, const model_reply& reply) {
  line["text"] = reply.text;
  line.nest_each("calls", reply.calls, [&](const tool_call& call) {
    line["id"] = call.id;
    line["name"] = call.name;
    line["arguments"] = call.arguments;
  });
  if (reply.hit_token_limit)
    line["cut_short"] = true;
  if (reply.provider_state)
    line["carried"] = *reply.provider_state;
  const auto& used = reply.usage;
  line.list("usage", used.input, used.output, used.cached, used.estimated,
            used.cache_written, used.cost);
  if (!reply.request_digest.empty())
    line["request"] = reply.request_digest;
  if (reply.is_reused)
    line["reused"] = true;
}

/// A killed run may have left half a line, which would spoil the next one. Half
/// an event is removed, and any other text is only ended.
void end_last_line(const descriptor& log) {
  constexpr off_t block = 64 * 1024;
  struct stat facts {};
  if (::fstat(log.get(), &facts) != 0 || !S_ISREG(facts.st_mode))
    return;
  const descriptor file{::open(log.path().c_str(), O_RDONLY | O_CLOEXEC)};
  const auto read_from = [&](off_t from, off_t size) {
    std::string bytes(static_cast<std::size_t>(size), '\0');
    std::ignore = ::pread(file.get(), bytes.data(), bytes.size(), from);
    return bytes;
  };
  auto start = facts.st_size;
  for (auto end = std::string::npos;
       file && end == std::string::npos && start > 0;) {
    const auto size = std::min(start, block);
    end = read_from(start - size, size).rfind('\n');
    start -= size - static_cast<off_t>(end + 1);
  }
  if (start == facts.st_size)
    return;
  constexpr std::string_view opening = R"({"v":)";
  if (opening.starts_with(read_from(
          start, std::min<off_t>(facts.st_size - start, opening.size()))))
    std::ignore = ::ftruncate(log.get(), start);
  else
    write_all(log.get(), "\n");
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
    const auto result = described(body.result, !brief);
    for (const auto& [name, content] : result.get_ref<const value::object_t&>())
      line[name] = content;
  }

  void operator()(const events::step_started& body) const {
    line["type"] = "step_started";
    line["kind"] = body.kind;
  }

  void operator()(const events::step_finished& body) const {
    line["type"] = "step_finished";
    line["status"] = to_string(body.state);
    add_seconds(line, "seconds", body.took);
    line["error"] = or_null(body.error);
    line["recalled"] = body.restored;
    add_long("output", body.output);
  }

  void operator()(const events::model_answered& body) const {
    const auto& reply = *body.reply;
    const auto used = reply.is_reused ? token_usage{.cost = 0} : reply.usage;
    line["type"] = "model_answered";
    line["model"] = body.model;
    line["agent"] = body.agent;
    line["turn"] = body.turn;
    line["tool_calls"] = reply.calls.size();
    add_seconds(line, "seconds", reply.latency);
    line["reused"] = reply.is_reused;
    if constexpr (brief) {
      line.nest("usage", [&] { add_usage(line, used); });
      if (used.estimated > 0)
        line["estimated_tokens"] = used.estimated;
    } else {
      add_usage(line["usage"], used);
      line["text"] = reply.text;
    }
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
    add_seconds(line, "seconds", body.delay);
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
    if (!brief && !body.images.empty())
      line["images"] = references_to(body.images);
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

  void operator()(const events::network_refused& body) const {
    line["type"] = "network_refused";
    line["sandbox"] = body.sandbox;
    line["host"] = body.host;
    line["port"] = std::uint64_t{body.port};
    line["reason"] = body.why;
  }

  void operator()(const events::warning& body) const {
    line["type"] = "warning";
    line["message"] = body.message;
  }
};

template <class Line>
void describe(Line& line, const event& happened) {
  line["v"] = event_format_version;
  add_seconds(line, "time", happened.time.time_since_epoch());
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
  auto tokens = usage.tokens;
  if (usage.calls == 0 && !tokens.cost && !tokens.is_unpriced())
    tokens.cost = 0;
  value fields;
  add_usage(fields, tokens);
  fields["model_calls"] = usage.calls;
  return fields;
}

value as_json(const run_result& result) {
  return described(result, true);
}

void add_any_checkpoint(stored_line& line, const event& happened) {
  const auto& body = happened.body;
  if (const auto* recorded = std::get_if<events::checkpoint_recorded>(&body)) {
    line["note"] = recorded->name;
    line["content"] = *recorded->content;
  } else if (const auto* answered =
                 std::get_if<events::model_answered>(&body)) {
    line["note"] = checkpoint_names::reply(answered->turn);
    line.nest("content", [&] { add_reply(line, *answered->reply); });
  } else if (const auto* done = std::get_if<events::tool_finished>(&body)) {
    line["note"] = done->checkpoint;
    line.nest("content", [&] {
      line["failed"] = done->failed;
      line["result"] = *done->result;
      if (!done->images.empty())
        line[images_checkpoint] = references_to(done->images);
    });
  } else if (const auto* sent = std::get_if<events::call_sent>(&body)) {
    line["note"] = sent->name;
  } else if (const auto* given = std::get_if<events::briefed>(&body);
             given != nullptr && !given->images.empty()) {
    line["note"] = images_checkpoint;
    line["content"] = references_to(given->images);
  }
}

bool event_log::wants(const event& happened) const {
  return is_public(happened);
}

void event_log::read(const event& happened) {
  if (const auto* started = std::get_if<events::run_started>(&happened.body);
      started != nullptr && !is_borrowed_)
    started->resumed ? end_last_line(file()) : empty_the_file();
  add_line(codec_.to_show(as_json(happened)));
}

} // namespace troupe::core
