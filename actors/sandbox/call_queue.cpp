#include "actors/sandbox/call_queue.hpp"

namespace troupe::core {

call_queue::lane& call_queue::lane_of(const sandbox_call& call) {
  if (needs_no_turn(call))
    return streams_;
  if (concurrency_ == 1 || std::holds_alternative<run_command>(call) ||
      std::holds_alternative<start_process>(call) ||
      std::holds_alternative<use_process>(call))
    return commands_;
  return std::holds_alternative<search_files>(call) ? searches_ : files_;
}

void call_queue::add(request_id id, sandbox_call call) {
  auto& in = lane_of(call);
  const auto* command = std::get_if<run_command>(&call);
  const auto stream = command != nullptr ? command->stream : 0;
  if (stream != 0)
    held_for_streams_.try_emplace(stream);
  const auto* use = std::get_if<use_stream>(&call);
  if (use != nullptr && held_for_streams_.contains(use->stream))
    held_for_streams_.at(use->stream).push_back(id);
  else
    in.waiting.push_back(id);
  entries_.emplace(id, entry{std::move(call), arrivals_++, &in, stream});
}

void call_queue::release_calls_to(std::uint64_t stream) {
  if (const auto held = held_for_streams_.extract(stream))
    std::ranges::copy(held.mapped(), std::back_inserter(streams_.waiting));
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
  if (auto* streamed = first_of(streams_);
      streamed && (!command || streamed->arrival < command->arrival))
    command = streamed;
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
  if (chosen->stream != 0)
    release_calls_to(chosen->stream);
  return started;
}

bool call_queue::is_running(request_id id) const {
  const auto found = entries_.find(id);
  return found != entries_.end() && !found->second.unstarted;
}

void call_queue::remove(request_id id) {
  const auto held = entries_.extract(id);
  if (held && !held.mapped().unstarted)
    --held.mapped().in->running;
  else if (held)
    release_calls_to(held.mapped().stream);
}

} // namespace troupe::core
