#include "cli/live/run_tree.hpp"

#include "messages/values/overloaded.hpp"

namespace troupe::core::cli {
namespace {

constexpr std::size_t most_ended_kept = 30;
constexpr std::size_t most_failed_branches_kept = 3;

} // namespace

void run_tree::take(const event& happened) {
  using busy = step_node::busy;
  if (const auto* started = std::get_if<events::step_started>(&happened.body))
    return start(happened, started->kind);
  auto& step = nearest(happened.path);
  const auto turn_to = [&](busy doing, std::string_view subject = {},
                           shared_value detail = {}) {
    if (step.ending)
      return;
    step.doing = doing;
    step.subject = subject;
    step.detail = std::move(detail);
  };
  std::visit(overloaded{
                 [&](const events::run_started& body) {
                   name = body.name;
                   root.began = happened.time;
                 },
                 [&](const events::run_finished& body) {
                   root.ending = body.result.state;
                   root.took = happened.time - root.began;
                 },
                 [&](const events::step_finished& body) {
                   if (step.path == happened.path && !step.ending)
                     finish(step, body, happened.time);
                 },
                 [&](const events::briefed& body) {
                   body.persona ? turn_to(busy::waiting_for_model)
                                : turn_to(busy::in_command, {}, body.text);
                 },
                 [&](const events::branches_counted& count) {
                   if (!step.branches || count.ended == 0)
                     step.branches = std::make_unique<branch_tally>(
                         branch_tally{.since = happened.time});
                   step.branches->count = count;
                   turn_to(busy::otherwise);
                 },
                 [&](const events::model_asked&) { turn_to(busy::thinking); },
                 [&](const events::model_answered& body) {
                   models.insert(body.model);
                   step.calls_in_flight = 0;
                   if (body.reply->is_reused)
                     ++replies_reused;
                   else
                     for (auto* each = &step; each != nullptr;
                          each = each->parent)
                       each->used += body.reply->usage;
                 },
                 [&](const events::tool_started& body) {
                   ++step.calls_in_flight;
                   turn_to(busy::in_tool, body.tool, body.arguments);
                 },
                 [&](const events::tool_finished& body) {
                   step.calls_in_flight -= step.calls_in_flight > 0 ? 1 : 0;
                   if (step.calls_in_flight > 0)
                     return;
                   turn_to(body.call.empty() ? busy::otherwise
                                             : busy::waiting_for_model);
                 },
                 [&](const events::retrying& body) {
                   turn_to(busy::retrying, body.why);
                 },
                 [&](const events::approval_asked& body) {
                   // A call that needs approval already shows what it would do.
                   if (step.doing != busy::in_tool)
                     turn_to(busy::asking, body.subject);
                 },
                 [&](const events::approval_answered&) {
                   if (step.doing == busy::asking)
                     turn_to(busy::otherwise);
                 },
                 [&](const events::sandbox_changed& body) {
                   if (body.state == "closed" || body.state == "discarded")
                     sandboxes.erase(body.sandbox);
                   else
                     sandboxes.insert_or_assign(body.sandbox, body);
                 },
                 [](const auto&) {},
             },
             happened.body);
}

step_node& run_tree::nearest(std::string_view path) {
  for (;; path = path.substr(0, path.rfind('/'))) {
    if (const auto found = steps_.find(path); found != steps_.end())
      return found->second;
    if (path.find('/') == path.npos)
      return root;
  }
}

void run_tree::start(const event& happened, std::string_view kind) {
  if (const auto earlier = steps_.find(happened.path); earlier != steps_.end())
    forget(earlier->second);
  auto& parent = nearest(happened.path);
  auto& [path, step] = *steps_.try_emplace(happened.path).first;
  step.path = path;
  step.kind = kind;
  step.began = happened.time;
  step.parent = &parent;
  step.place = parent.running.insert(parent.running.end(), &step);
  if (!parent.ending && parent.calls_in_flight == 0)
    parent.doing = step_node::busy::otherwise;
}

void run_tree::finish(step_node& step, const events::step_finished& body,
                      moment when) {
  auto& parent = *step.parent;
  parent.ended.splice(parent.ended.end(), parent.running, step.place);
  step.ending = body.state;
  step.took = body.took;
  // A step that is left waiting goes on showing its question, or its tool.
  if (body.state != status::waiting)
    step.subject = body.error;
  step.detail = nullptr;
  for (auto* above = &parent; body.restored && above != nullptr;
       above = above->parent)
    if (const auto& tally = above->branches)
      *tally = {tally->count, when, tally->count.ended + 1};

  const bool went_wrong =
      body.state == status::waiting ||
      (body.state != status::cancelled && !body.error.empty());
  if (!went_wrong && &parent != &root)
    forget_children(step);
  if (parent.is_folded()) {
    if (!went_wrong || parent.ended.size() > most_failed_branches_kept)
      forget(step);
  } else if (parent.ended.size() > most_ended_kept) {
    forget(*parent.ended.front());
    ++parent.forgotten;
  }
}

void run_tree::forget(step_node& step) {
  forget_children(step);
  (step.ending ? step.parent->ended : step.parent->running).erase(step.place);
  steps_.erase(steps_.find(step.path));
}

void run_tree::forget_children(step_node& step) {
  for (auto* children : {&step.ended, &step.running})
    while (!children->empty())
      forget(*children->front());
  step.forgotten = 0;
}

} // namespace troupe::core::cli
