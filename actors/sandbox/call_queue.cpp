#include "actors/sandbox/call_queue.hpp"

namespace troupe::core {

call_queue::lane& call_queue::lane_of(const sandbox_call& call) {
  if (concurrency_ == 1 || std::holds_alternative<run_command>(call) ||
      std::holds_alternative<start_process>(call) ||
      std::holds_alternative<use_process>(call))
    return commands_;
  return std::holds_alternative<search_files>(call) ? searches_ : files_;
}

void call_queue::add(request_id id, sandbox_call call) {
  auto& in = lane_of(call);
  in.waiting.push_back(id);
  entries_.emplace(id, entry{std::move(call), arrivals_++, &in});
}

call_queue::entry* call_queue::first_of(lane& from) {
  for (; !from.waiting.empty(); from.waiting.pop_front())
    if (const auto found = entries_.find(from.waiting.front());
        found != entries_.end())
      return &found->second;
  return nullptr;
}

std::optional<std::pair<request_id, sandbox_call>> call_queue::next() {
  auto* command =
      commands_.running < concurrency_ ? first_of(commands_) : nullptr;
  if (auto* search =
          searches_.running < searches_at_once ? first_of(searches_) : nullptr;
      search && (!command || search->arrival < command->arrival))
    command = search;
  auto* chosen = first_of(files_);
  if (command && (!chosen || command->arrival < chosen->arrival))
    chosen = command;
  else if (!chosen || files_.running >= file_calls_at_once)
    return std::nullopt;
  auto& from = *chosen->in;
  std::pair started{from.waiting.front(), std::move(*chosen->unstarted)};
  chosen->unstarted.reset();
  from.waiting.pop_front();
  ++from.running;
  return started;
}

bool call_queue::is_running(request_id id) const {
  const auto found = entries_.find(id);
  return found != entries_.end() && !found->second.unstarted;
}

void call_queue::remove(request_id id) {
  if (const auto held = entries_.extract(id); held && !held.mapped().unstarted)
    --held.mapped().in->running;
}

} // namespace troupe::core
