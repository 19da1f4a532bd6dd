#include "providers/store/event_log.hpp"

namespace troupe {
namespace {

value as_json(const token_usage& usage) {
  return {{"input_tokens", usage.input},
          {"output_tokens", usage.output},
          {"total_tokens", usage.input + usage.output}};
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
struct describer {
  value& line;

  void operator()(const events::run_started& body) const {
    line["type"] = "run_started";
    line["run"] = body.run;
    line["name"] = body.name;
  }

  void operator()(const events::run_finished& body) const {
    line["type"] = "run_finished";
    line.update(as_json(body.result));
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
    line["output"] = body.output ? *body.output : value{};
  }

  void operator()(const events::model_answered& body) const {
    line["type"] = "model_answered";
    line["model"] = body.model;
    line["tool_calls"] = body.tool_calls;
    line["usage"] = as_json(body.usage);
    line["text"] = *body.text;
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
    line["arguments"] = *body.arguments;
  }

  void operator()(const events::tool_finished& body) const {
    line["type"] = "tool_finished";
    line["call"] = body.call;
    line["failed"] = body.failed;
    line["result"] = *body.result;
  }

  void operator()(const events::sandbox_changed& body) const {
    line["type"] = "sandbox_changed";
    line["sandbox"] = body.sandbox;
    line["state"] = body.state;
    line["detail"] = body.detail;
  }

  void operator()(const events::warning& body) const {
    line["type"] = "warning";
    line["message"] = body.message;
  }
};

} // namespace

value as_json(const event& happened) {
  auto line = value::object();
  // A mapping copies its members whenever it grows.
  line.get_ref<value::object_t&>().reserve(10);
  line["v"] = event_format_version;
  line["time"] = seconds(happened.time.time_since_epoch());
  line["path"] = happened.path;
  std::visit(describer{line}, happened.body);
  return line;
}

value as_json(const run_result& result) {
  auto usage = as_json(result.usage);
  usage["model_calls"] = result.model_calls;
  return {
      {"run", or_null(result.run)},
      {"status", to_string(result.state)},
      {"output",
       result.state == status::succeeded ? value(result.output) : value{}},
      {"error", or_null(result.error)},
      {"usage", std::move(usage)},
  };
}

void event_log::read(const event& happened) {
  lines_.append(to_json(as_json(happened))).append("\n");
  if (lines_.size() >= 256 * 1024)
    flush();
}

void event_log::flush() {
  if (!failure_ && !write_all(file_.get(), lines_))
    failure_ = reason();
  lines_.clear();
}

} // namespace troupe
