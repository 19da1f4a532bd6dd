#include "providers/trace/tracer.hpp"

#include <algorithm>
#include <bit>
#include <random>

#include <fmt/format.h>

#include "messages/text/text.hpp"
#include "messages/values/overloaded.hpp"
#include "providers/trace/span_exporter.hpp"

namespace troupe::core {
namespace {

constexpr std::size_t most_events_in_a_span = 128;
constexpr std::string_view operation_key = "gen_ai.operation.name";
constexpr std::string_view step_path_key = "troupe.step.path";

/// A step's label is the end of its path, as in `2:loop/[3]:label`.
std::string_view label_in(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  return path.substr(path.find(':') + 1);
}

} // namespace

tracer::tracer(trace_settings settings, line_codec codec)
    : settings_(std::move(settings)),
      texts_(std::move(codec), settings_.longest_content) {
  std::random_device random;
  last_id_ = std::uint64_t{random()} << 32U | random();
  for (const auto& [key, text] : std::exchange(settings_.resource, {})) {
    std::string safe_key{texts_.name(key)};
    settings_.resource[std::move(safe_key)] = texts_.name(text);
  }
  exporter_ = std::make_unique<span_exporter>(settings_);
}

tracer::~tracer() = default;

trace_outcome tracer::close() {
  auto outcome = exporter_->close();
  exporter_.reset();
  outcome.why_dropped = std::string{texts_.name(outcome.why_dropped)};
  for (const char byte : settings_.id)
    outcome.id += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return outcome;
}

bool tracer::wants(const event& happened) const {
  const auto& body = happened.body;
  return !std::holds_alternative<events::checkpoint_recorded>(body) &&
         !std::holds_alternative<events::call_sent>(body) &&
         !std::holds_alternative<events::branches_counted>(body);
}

void tracer::read(const event& happened) {
  const auto& path = happened.path;
  const auto now = happened.time;
  fields_.clear();
  std::visit(
      overloaded{
          [&](const events::model_asked&) { nearest(path).asked = now; },
          [&](const events::tool_started& body) {
            auto& step = nearest(path);
            step.calls.push_back({body, place_below(step.place.id, now)});
          },
          [&](const events::retrying& body) {
            take_setback(happened, "retrying", body.why);
          },
          [&](const events::context_shortened&) {
            take_setback(happened, "context_shortened", {});
          },
          [&](const events::approval_asked& body) {
            add_event(nearest(path), now, "approval_asked", body.subject);
          },
          [](const events::network_refused&) {}, // A warning follows it.
          [&](const events::approval_answered& body) {
            add_event(nearest(path), now, body.approved ? "approved" : "denied",
                      {});
          },
          [&](const events::warning& body) {
            add_event(nearest(path), now, "warning", body.message);
          },
          [](const events::checkpoint_recorded&) {},
          [](const events::call_sent&) {},
          [](const events::branches_counted&) {},
          [&](const auto& body) { take(happened, body); },
      },
      happened.body);
}

/// Steps of an odd size visit every 64-bit number once, so no id repeats.
otlp::span_place tracer::place_below(const span_id& parent,
                                     otlp::moment start) {
  do
    last_id_ += 0x9E3779B97F4A7C15;
  while (last_id_ == 0);
  return {std::bit_cast<span_id>(last_id_), parent, start};
}

tracer::open_step& tracer::nearest(std::string_view path) {
  for (auto end = path.size(); end != path.npos; end = path.rfind('/')) {
    path = path.substr(0, end);
    if (const auto found = steps_.find(path); found != steps_.end())
      return found->second;
  }
  return run_;
}

const otlp::span_fields& tracer::fields_of_agent(const std::string& agent) {
  const auto [known, is_new] = agents_.try_emplace(agent);
  if (is_new) {
    const std::string name{texts_.name(agent)};
    known->second.name(name.empty() ? "invoke_agent" : "invoke_agent " + name)
        .attribute(operation_key, "invoke_agent")
        .attribute("gen_ai.agent.name", name)
        .attribute("gen_ai.agent.id", name);
  }
  return known->second;
}

const tracer::model_fields& tracer::fields_of_model(const std::string& model) {
  const auto [known, is_new] = models_.try_emplace(model);
  if (auto& [of_agent, of_chat] = known->second; is_new) {
    const auto parts = provider_and_model(texts_.name(model));
    of_agent.attribute("gen_ai.provider.name", parts.provider);
    of_chat.name("chat " + parts.model, otlp::span_kind::client)
        .attribute(operation_key, "chat")
        .add(of_agent)
        .attribute("gen_ai.request.model", parts.model);
  }
  return known->second;
}

void tracer::add_usage(const token_usage& used) {
  fields_.count("gen_ai.usage.input_tokens", used.input)
      .count("gen_ai.usage.output_tokens", used.output)
      .count("gen_ai.usage.cache_read.input_tokens", used.cached);
  if (used.cache_written > 0)
    fields_.count("gen_ai.usage.cache_creation.input_tokens",
                  used.cache_written);
  if (used.cost)
    fields_.amount("troupe.cost", *used.cost);
}

/// An error may quote a prompt or a result, so it counts as content.
void tracer::add_ending(status state, std::string_view error) {
  if (state == status::succeeded)
    return;
  fields_.attribute("troupe.status", to_string(state));
  if (state == status::failed || (state == status::skipped && !error.empty()))
    fields_.failure("failed",
                    settings_.captures_content ? texts_.content(error) : "");
}

void tracer::add_event(open_step& step, otlp::moment when,
                       std::string_view name, std::string_view text) {
  if (++step.event_count > most_events_in_a_span)
    return;
  otlp::span_fields attributes;
  if (settings_.captures_content && !text.empty())
    attributes.attribute("message", texts_.content(text));
  step.more.event(when, name, attributes);
}

void tracer::take_setback(const event& happened, std::string_view name,
                          std::string_view why) {
  auto& step = nearest(happened.path);
  if (const auto began = std::exchange(step.asked, std::nullopt))
    step.failed_requests.emplace_back(*began, happened.time);
  add_event(step, happened.time, name, why);
}

void tracer::take(const event& happened, const events::run_started& body) {
  const std::string name{texts_.name(body.name)};
  run_.place = place_below(settings_.parent, happened.time);
  run_.more.name(name.empty() ? "invoke_workflow" : "invoke_workflow " + name)
      .attribute(operation_key, "invoke_workflow")
      .attribute("gen_ai.workflow.name", name)
      .attribute("troupe.run.id", body.run);
  if (body.resumed)
    run_.more.flag("troupe.run.resumed");
}

void tracer::take(const event& happened, const events::run_finished& body) {
  const auto& result = body.result;
  fields_.add(run_.more);
  add_ending(result.state, result.error);
  exporter_->add(run_.place, happened.time, fields_, true);
}

/// A delegate's path ends in `call-TURN-NUMBER:AGENT`, and its span belongs
/// under that call's.
span_id tracer::parent_in(const open_step& above, std::string_view segment) {
  if (!above.calling || !segment.starts_with("call-"))
    return above.place.id;
  segment = segment.substr(0, segment.find(':'));
  const auto number = static_cast<std::size_t>(
      to_number(segment.substr(segment.rfind('-') + 1)).value_or(0));
  const auto& asked = above.calling->calls;
  for (const auto& call : above.calls)
    if (number >= 1 && number <= asked.size() &&
        call.started.call == asked[number - 1].id)
      return call.place.id;
  return above.place.id;
}

void tracer::take(const event& happened, const events::step_started& body) {
  const std::string_view path = happened.path;
  const auto slash = path.rfind('/');
  auto& above = slash == path.npos ? run_ : nearest(path.substr(0, slash));
  const auto parent = parent_in(above, path.substr(slash + 1));
  auto& step = steps_[happened.path];
  step.place = place_below(parent, happened.time);
  step.kind = body.kind;
}

void tracer::take(const event& happened, const events::step_finished& body) {
  const auto found = steps_.find(happened.path);
  if (found == steps_.end())
    return;
  const auto ended = steps_.extract(found);
  auto& step = ended.mapped();
  if (body.restored)
    return;
  for (const auto& call : step.calls)
    end_call(call, happened.time, nullptr);
  if (step.asked)
    step.failed_requests.emplace_back(*step.asked, happened.time);
  for (const auto& [began, end] : step.failed_requests) {
    fields_.clear();
    fields_.add(fields_of_model(body.model).of_chat);
    add_ending(end == happened.time && body.state == status::cancelled
                   ? status::cancelled
                   : status::failed,
               {});
    exporter_->add(place_below(step.place.id, began), end, fields_);
  }
  fields_.clear();
  const auto label = label_in(happened.path);
  if (step.kind == "agent")
    fields_
        .add(step.agent != nullptr ? *step.agent
                                   : fields_of_agent(std::string{label}))
        .add(fields_of_model(body.model).of_agent);
  else if (label == step.kind)
    fields_.name(label);
  else
    fields_.name(fmt::format("{} {}", step.kind, texts_.name(label)));
  fields_.attribute(step_path_key, texts_.name(happened.path)).add(step.more);
  if (settings_.captures_content && body.output)
    fields_.attribute("troupe.step.output", texts_.content_of(body.output));
  add_ending(body.state, body.error);
  exporter_->add(step.place, happened.time, fields_);
}

void tracer::take(const event& happened, const events::briefed& body) {
  auto& step = nearest(happened.path);
  if (body.persona && step.agent == nullptr) {
    step.agent = &fields_of_agent(body.agent);
    if (settings_.captures_content)
      step.more
          .attribute("gen_ai.system_instructions",
                     texts_.as_instructions(body.persona))
          .attribute("gen_ai.input.messages", texts_.as_input(body.text));
  }
}

void tracer::take(const event& happened, const events::model_answered& body) {
  auto& step = nearest(happened.path);
  const auto& reply = *body.reply;
  if (!reply.calls.empty())
    step.calling = body.reply;
  const auto began = std::exchange(step.asked, std::nullopt)
                         .value_or(happened.time - reply.latency);
  fields_.add(fields_of_model(body.model).of_chat)
      .list_of_one("gen_ai.response.finish_reasons", finish_reason_of(reply));
  if (!reply.served_by.empty())
    fields_.attribute("gen_ai.response.model", texts_.name(reply.served_by));
  if (reply.is_reused)
    fields_.flag("troupe.reused");
  add_usage(reply.is_reused ? token_usage{.cost = 0} : reply.usage);
  if (settings_.captures_content)
    fields_.attribute("gen_ai.output.messages", texts_.as_output(reply));
  exporter_->add(place_below(step.place.id, began), happened.time, fields_);
}

void tracer::take(const event& happened, const events::tool_finished& body) {
  auto& calls = nearest(happened.path).calls;
  const auto call = std::ranges::find_if(calls, [&](const open_call& each) {
    return each.started.call == body.call;
  });
  if (call == calls.end())
    return;
  end_call(*call, happened.time, &body);
  calls.erase(call);
}

/// `done` is null if the call's step ended first.
void tracer::end_call(const open_call& call, otlp::moment end,
                      const events::tool_finished* done) {
  const std::string tool{texts_.name(call.started.tool)};
  fields_.clear();
  fields_.name("execute_tool " + tool)
      .attribute(operation_key, "execute_tool")
      .attribute("gen_ai.tool.name", tool);
  if (!call.started.call.empty())
    fields_.attribute("gen_ai.tool.call.id", texts_.name(call.started.call));
  if (settings_.captures_content)
    fields_.attribute("gen_ai.tool.call.arguments",
                      texts_.content_of(call.started.arguments));
  if (settings_.captures_content && done != nullptr)
    fields_.attribute("gen_ai.tool.call.result",
                      texts_.content_of(done->result));
  if (done == nullptr || done->failed)
    add_ending(done == nullptr ? status::cancelled : status::failed, {});
  exporter_->add(call.place, end, fields_);
}

void tracer::take(const event& happened, const events::sandbox_changed& body) {
  if (body.state == "provisioning") {
    provisioning_.try_emplace(body.sandbox,
                              place_below(run_.place.id, happened.time));
  } else if (const auto ended = provisioning_.extract(body.sandbox)) {
    fields_.name("provision sandbox")
        .attribute("troupe.sandbox.name", texts_.name(body.sandbox));
    add_ending(body.state == "ready"  ? status::succeeded
               : body.state == "lost" ? status::failed
                                      : status::cancelled,
               body.detail);
    exporter_->add(ended.mapped(), happened.time, fields_);
  }
}

} // namespace troupe::core
