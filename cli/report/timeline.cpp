#include "cli/report/timeline.hpp"

#include <cmath>

#include "messages/values/stored_images.hpp"
#include "providers/builtin.hpp"
#include "providers/journal/journal.hpp"

namespace troupe::core::cli {
namespace {

/// A step that ends this soon after its last result had not begun anything
/// else.
constexpr run_time too_brief_to_be_a_wait = 1000;
constexpr std::size_t most_named_arguments = 32;

double seconds_in(const value& line, std::string_view name) {
  const auto& number = field(line, name);
  return number.is_number() ? std::clamp(number.get<double>(), 0.0, 1e11) : 0;
}

run_time as_run_time(double seconds) {
  return std::llround(seconds * 1e6);
}

/// Returns the kind of entry that a step of this kind spends its own time on.
std::string_view activity_of(std::string_view step_kind) {
  return step_kind == "agent"      ? "model"
         : step_kind == "run"      ? "command"
         : step_kind == "approve"  ? "approval"
         : step_kind == "function" ? "function"
                                   : "";
}

/// Builds a timeline from a journal's lines, taken in order.
class timeline_builder {
public:
  explicit timeline_builder(const secrets& keys)
      : made_{.texts = report_texts{keys}} {
    for (const auto& each : builtin_catalogue().tools)
      if (!each->spec().only_reads)
        tools_that_are_sent_.insert(add(each->spec().name));
  }

  void take(const value& line) {
    const auto type = text_field(line, "type");
    if (made_.segments.empty())
      return take_header(line);
    if (type == "run_started")
      return begin_segment(line);
    if (!field(line, "time").is_number())
      return;
    move_to(seconds_in(line, "time"));
    const auto path = text_field(line, "path");
    if (type == "step_started")
      return begin_life(path, text_field(line, "kind"));
    if (type == "sandbox_changed")
      return change_sandbox(line);
    if (type == "run_finished")
      return finish_run(line);
    const auto row = row_over(path);
    if (type == "warning")
      made_.warnings.emplace_back(row, add(line, "message"));
    const auto note = text_field(line, "note");
    if (row)
      take_for_step(steps_[*row], type, line);
    else if (note == output_checkpoint)
      made_.output = add(line, "content");
    else if (note.starts_with(image_checkpoint_prefix))
      made_.images.add(note.substr(image_checkpoint_prefix.size()),
                       text_field(line, "content"));
  }

  timeline finish(bool is_running) {
    if (made_.state == 0 && is_running)
      move_to(std::chrono::duration<double>{
          std::chrono::system_clock::now().time_since_epoch()}
                  .count());
    if (made_.state == 0)
      made_.state = add(is_running ? "running" : "interrupted");
    end_segment();
    return std::move(made_);
  }

private:
  /// A tool call that a model's reply asked for, or the call of a `tool` step.
  struct pending_call {
    std::string id;
    /// The call's name in `call_sent` and `tool_finished`.
    std::string checkpoint;
    std::vector<std::pair<text_id, text_id>> arguments;
    std::optional<std::size_t> entry; ///< Set while the call is in flight.
  };

  /// What a row is in the middle of. Entries are referred to by their index in
  /// the row.
  struct progress {
    std::size_t row = 0;
    std::string_view activity;
    std::optional<std::size_t> life;
    /// The step's current activity, which becomes an entry only when it ends.
    /// Until then, the step may turn out to have been restored, or to be doing
    /// something else.
    std::optional<timeline_entry> pending;
    std::vector<pending_call> calls; ///< The calls that have no result yet.
    text_id brief = 0;
    bool has_a_sandbox = false;
  };

  text_id add(std::string_view text) { return made_.texts.add(text); }

  text_id add(const value& line, std::string_view name) {
    return add(text_field(line, name));
  }

  std::vector<timeline_entry>& entries(const progress& step) {
    return made_.rows[step.row].entries;
  }

  std::size_t enter(const progress& step, timeline_entry entry) {
    entries(step).push_back(std::move(entry));
    return entries(step).size() - 1;
  }

  void close(timeline_entry& entry, std::string_view state, text_id text) {
    entry.end = std::max(now_, entry.sent.value_or(entry.start));
    entry.state = add(state);
    entry.text = text;
  }

  void take_header(const value& header) {
    made_.name = add(header, "name");
    made_.run = add(header, "run");
    made_.segments.push_back({.began = seconds_in(header, "time")});
  }

  /// Advances the run's time, which never goes back. Lines from different
  /// threads may be slightly out of order, and a clock may be set back.
  void move_to(double unix_seconds) {
    auto& segment = made_.segments.back();
    now_ = std::max(now_,
                    segment.start + as_run_time(unix_seconds - segment.began));
    segment.end = now_;
  }

  void begin_segment(const value& line) {
    end_segment();
    if (!std::exchange(has_started_, true))
      made_.segments.clear();
    made_.segments.push_back({seconds_in(line, "time"), now_, now_});
    if (const auto name = add(line, "name"); name != 0)
      made_.name = name;
    made_.state = made_.error = made_.output = 0;
    made_.waiting.clear();
    has_model_asked_events_ = false;
  }

  void end_segment() {
    for (auto& step : steps_)
      end_life(step, "", 0);
    provisioning_ = 0;
  }

  /// Takes the run's final usage, which also counts the requests that failed.
  void finish_run(const value& line) {
    made_.state = add(line, "status");
    made_.error = add(line, "error");
    for (const auto& question : field(line, "waiting"))
      made_.waiting.push_back({row_over(text_field(question, "path")),
                               add(question, "id"), add(question, "subject")});
    for (const auto& [agent, used] :
         field(field(line, "usage"), "agents").items())
      made_.usage_by_agent[add(agent)] = {usage_in(used),
                                          count_field(used, "model_calls")};
  }

  /// Returns the row of the step with this path, or else of its nearest
  /// ancestor.
  std::optional<std::size_t> row_over(std::string_view path) const {
    for (auto end = path.size(); end != path.npos; end = path.rfind('/')) {
      path = path.substr(0, end);
      if (const auto found = by_path_.find(path); found != by_path_.end())
        return found->second;
    }
    return std::nullopt;
  }

  std::size_t add_row(std::optional<std::size_t> parent, std::string_view label,
                      std::string_view kind) {
    made_.rows.push_back({parent, add(label), add(kind)});
    steps_.push_back({.row = steps_.size(), .activity = activity_of(kind)});
    paths_.emplace_back();
    return steps_.back().row;
  }

  void begin_life(std::string_view path, std::string_view kind) {
    auto row = row_over(path);
    if (!row || paths_[*row] != path) {
      row = add_row(row, path.substr(row ? paths_[*row].size() + 1 : 0), kind);
      by_path_.emplace(paths_.back() = path, *row);
    }
    // A judge starts only once its parent step has an answer, which may be a
    // restored one.
    if (const auto parent = made_.rows[*row].parent) {
      steps_[*parent].pending.reset();
      mark_delegation(steps_[*parent], path.substr(path.rfind('/') + 1));
    }
    auto& step = steps_[*row];
    end_life(step, "", 0);
    step.life = enter(step, {.kind = "life", .start = now_});
    begin_activity(step, now_);
  }

  /// A delegate's label begins with the name of the call that started it. That
  /// call's time is the delegate's, and must not be counted twice.
  void mark_delegation(progress& caller, std::string_view label) {
    for (const auto& call : caller.calls)
      if (call.entry && call.checkpoint == label.substr(0, label.find(':'))) {
        auto& entry = entries(caller)[*call.entry];
        entry.kind = "delegation";
        entry.sent = entry.start;
      }
  }

  void end_life(progress& step, std::string_view state, text_id error) {
    if (!step.life)
      return;
    const bool was_cut_off =
        state.empty() || state == "cancelled" || state == "waiting";
    if (auto& last = step.pending; last && state != "recalled") {
      const bool waited = now_ - last->start >= too_brief_to_be_a_wait &&
                          (error != 0 || last->kind == "approval");
      if (now_ >= last->start && (last->sent || was_cut_off || waited))
        end_activity(step, state == "skipped" && error != 0 ? "failed" : state,
                     0);
    }
    for (auto& call : step.calls)
      end_call(step, call, was_cut_off ? state : "cancelled", 0);
    // A back-off was entered with its full length, which the step's end may cut
    // short.
    for (auto at = *step.life; at < entries(step).size(); ++at)
      entries(step)[at].end = std::min(entries(step)[at].end, now_);
    close(entries(step)[*step.life], state, error);
    step.life.reset();
    step.pending.reset();
    step.has_a_sandbox = false;
  }

  void begin_activity(progress& step, run_time start) {
    if (step.activity.empty())
      return;
    step.pending = {.kind = step.activity, .start = start};
    if (step.activity == "function")
      step.pending->sent = start;
  }

  /// Returns the new entry, or null if the step had no activity pending.
  timeline_entry* end_activity(progress& step, std::string_view state,
                               text_id text) {
    if (!step.pending)
      return nullptr;
    auto ended = std::move(*step.pending);
    step.pending.reset();
    ended.start = std::min(ended.start, now_);
    // A replay, or an older journal, does not say when a request was sent.
    if (ended.kind == "model" && !ended.sent && !has_model_asked_events_)
      ended.sent = ended.start;
    close(ended, state, text);
    return &entries(step)[enter(step, std::move(ended))];
  }

  void mark_activity_sent(progress& step) {
    if (!step.pending)
      step.pending = {.kind = step.activity, .start = now_};
    step.pending->start = std::min(step.pending->start, now_);
    step.pending->sent = now_;
  }

  void take_for_step(progress& step, std::string_view type, const value& line) {
    if (type == "step_finished") {
      end_life(step,
               field(line, "recalled") == true ? "recalled"
                                               : text_field(line, "status"),
               add(line, "error"));
    } else if (type == "briefed") {
      take_brief(step, line);
    } else if (type == "model_asked" && step.activity == "model") {
      has_model_asked_events_ = true;
      mark_activity_sent(step);
    } else if (type == "model_answered") {
      take_reply(step, line);
    } else if (type == "context_shortened") {
      end_activity(
          step, "failed",
          add("it did not fit the model's context, and was shortened"));
      begin_activity(step, now_);
    } else if (type == "retrying") {
      back_off(step, line);
    } else if (type == "tool_started") {
      begin_call(step, line);
    } else if (type == "call_sent") {
      send_call(step, line);
    } else if (type == "tool_finished") {
      finish_call(step, line);
    } else if (type == "noted" &&
               text_field(line, "note") == checkpoint_names::result) {
      take_result(step, field(line, "content"));
    } else if (type == "warning") {
      remark(step, "warning", 0, add(line, "message"));
    } else if (type == "approval_asked") {
      remark(step, "question", add(line, "id"), add(line, "subject"));
    } else if (type == "approval_answered") {
      remark(step, "answer", add(line, "id"),
             add(field(line, "approved") == true ? "approved" : "denied"));
    }
  }

  /// Enters something that takes no time.
  timeline_entry& remark(const progress& step, std::string_view kind,
                         text_id name, text_id text) {
    return entries(step).emplace_back(timeline_entry{
        .kind = kind, .start = now_, .end = now_, .name = name, .text = text});
  }

  void take_brief(progress& step, const value& line) {
    if (step.activity.empty()) {
      step.calls = {{.checkpoint = std::string{checkpoint_names::result},
                     .arguments = arguments_in(text_field(line, "text"))}};
      return;
    }
    const auto agent = made_.rows[step.row].agent = add(line, "agent");
    if (line.contains("persona"))
      personas_[agent] = add(line, "persona");
    // A resumed step is given the same prompt again, which is shown only once.
    if (const auto text = add(line, "text");
        std::exchange(step.brief, text) != text)
      remark(step, "prompt", personas_[agent], text).images =
          made_.images.find(field(line, "content"));
  }

  void take_reply(progress& step, const value& line) {
    const auto reply = reply_in(field(line, "content"));
    const auto tokens = usage_in(field(line, "usage"));
    const auto agent = made_.rows[step.row].agent = add(line, "agent");
    const bool is_reused = field(line, "reused") == true;
    const bool is_replayed = text_field(line, "model") == "replayed";
    if (!is_reused && !is_replayed)
      made_.usage_by_agent[agent].add(tokens);
    if (!step.pending)
      begin_activity(step, now_);
    if (auto* answered = end_activity(step, "succeeded", add(reply.text))) {
      answered->name = add(line, "model");
      answered->tokens = tokens;
      if (is_replayed)
        answered->tokens.cost = 0;
      answered->is_reused = is_reused;
    }
    step.calls.clear();
    for (const auto& call : reply.calls)
      step.calls.push_back(
          {call.id,
           checkpoint_names::call(count_field(line, "turn"), step.calls.size()),
           arguments_in(call.arguments)});
  }

  /// Splits a JSON object into named arguments. Any other text becomes one
  /// argument with no name.
  std::vector<std::pair<text_id, text_id>> arguments_in(std::string_view json) {
    const auto parsed = parse_json(json).value_or(value{});
    if (!parsed.is_object() || parsed.size() > most_named_arguments)
      return {{0, add(json)}};
    std::vector<std::pair<text_id, text_id>> named;
    for (const auto& [name, content] : parsed.items())
      named.emplace_back(add(name), add(to_text(content)));
    return named;
  }

  /// A command's checkpoint is its output, a probe's error text, or else
  /// `false`.
  void take_result(progress& step, const value& checkpoint) {
    const bool failed = step.activity == "command" && !checkpoint.is_string();
    end_activity(step, failed ? "failed" : "succeeded",
                 !failed ? add(to_text(checkpoint))
                         : add(checkpoint, "complaint"));
  }

  void back_off(progress& step, const value& line) {
    end_activity(step, "failed", add(line, "error"));
    const auto until = now_ + as_run_time(seconds_in(line, "seconds"));
    enter(step, {.kind = "backoff",
                 .start = now_,
                 .end = until,
                 .state = add("succeeded"),
                 .text = add(line, "error")});
    begin_activity(step, until);
  }

  void begin_call(progress& step, const value& line) {
    step.pending.reset();
    const auto id = text_field(line, "call");
    auto call = std::ranges::find_if(step.calls, [&](const pending_call& each) {
      return each.id == id && !each.entry;
    });
    if (call == step.calls.end())
      call = step.calls.insert(
          call, {std::string{id}, std::string{checkpoint_names::result}});
    call->entry = enter(step, {.kind = "tool",
                               .start = now_,
                               .name = add(line, "tool"),
                               .arguments = call->arguments});
  }

  static auto call_recorded_in(progress& step, const value& line) {
    return std::ranges::find(step.calls, text_field(line, "note"),
                             &pending_call::checkpoint);
  }

  void send_call(progress& step, const value& line) {
    step.has_a_sandbox |= !text_field(line, "sandbox").empty();
    if (step.activity == "command")
      return mark_activity_sent(step);
    const auto call = call_recorded_in(step, line);
    if (const auto at = call == step.calls.end() ? std::nullopt : call->entry) {
      entries(step)[*at].sent = now_;
      tools_that_are_sent_.insert(entries(step)[*at].name);
    }
  }

  void finish_call(progress& step, const value& line) {
    const auto call = call_recorded_in(step, line);
    if (call == step.calls.end())
      return;
    if (const auto at = call->entry)
      entries(step)[*at].images =
          made_.images.find(field(field(line, "content"), images_checkpoint));
    end_call(step, *call,
             field(line, "failed") == true ? "failed" : "succeeded",
             add(field(line, "content"), "result"));
    step.calls.erase(call);
    if (step.calls.empty())
      begin_activity(step, now_);
  }

  void end_call(progress& step, pending_call& call, std::string_view state,
                text_id text) {
    if (!call.entry)
      return;
    auto& entry = entries(step)[*call.entry];
    call.entry.reset();
    // A call that only reads has no `call_sent`, and waits only for a sandbox.
    if (!entry.sent && !tools_that_are_sent_.contains(entry.name)) {
      if (step.has_a_sandbox)
        entry.sent = entry.start;
      else if (provisioning_ == 0 || state == "succeeded")
        entry.sent = std::max(entry.start, last_provisioned_);
    }
    close(entry, state, text);
  }

  void change_sandbox(const value& line) {
    const auto name = text_field(line, "sandbox");
    const auto state = text_field(line, "state");
    const auto [known, is_new] = sandboxes_.emplace(name, steps_.size());
    if (is_new)
      add_row(std::nullopt, name, "sandbox");
    auto& sandbox = steps_[known->second];
    const auto detail = add(line, "detail");
    if (state == "provisioning") {
      sandbox.life = enter(sandbox, {.kind = "life", .start = now_});
      sandbox.pending = {.kind = "provisioning", .start = now_, .sent = now_};
      ++provisioning_;
      return;
    }
    const bool is_lost = state == "lost";
    if (end_activity(sandbox,
                     state == "ready" ? "succeeded"
                     : is_lost        ? "failed"
                                      : "cancelled",
                     is_lost ? 0 : detail) != nullptr) {
      --provisioning_;
      last_provisioned_ = now_;
    }
    if (state != "ready")
      end_life(sandbox, is_lost ? "failed" : "succeeded", detail);
  }

  timeline made_;
  run_time now_ = 0;
  bool has_started_ = false;
  bool has_model_asked_events_ = false;
  std::vector<progress> steps_; ///< There is one for each row.
  /// Each row's path, which `by_path_` points at.
  std::deque<std::string> paths_;
  std::unordered_map<std::string_view, std::size_t> by_path_;
  std::map<std::string, std::size_t> sandboxes_;
  std::size_t provisioning_ = 0;
  run_time last_provisioned_ = 0;
  std::set<text_id> tools_that_are_sent_;
  std::map<text_id, text_id> personas_; ///< The latest persona of each agent.
};

} // namespace

result<timeline> timeline_of(std::string_view journal, bool is_running,
                             const secrets& keys) {
  timeline_builder builder{keys};
  return visit_journal(
             journal, line_codec{},
             [&](const value& line, journal_contents&) { builder.take(line); })
      .map([&](const journal_contents&) { return builder.finish(is_running); });
}

} // namespace troupe::core::cli
