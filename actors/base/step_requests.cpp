// The part of `step_actor` that calls sandboxes and models.

#include "actors/base/step_actor.hpp"

namespace troupe::core {

request_id step_actor::track_request(model_gate_handle gate) {
  request_id made = 0;
  // Request ids wrap around, perhaps while a long call still uses its id.
  do
    made = request_id_of(id(), ids_made_++);
  while (requests_.contains(made));
  requests_.emplace(made, pending_request{std::move(gate)});
  return made;
}

const step_access* step_actor::access() const {
  const auto found = plan().map.access.find(&definition());
  return found == plan().map.access.end() ? nullptr : &found->second;
}

const private_sandbox* step_actor::branch_sandbox() const {
  const auto* own = setup_.branch_sandbox.get();
  while (own != nullptr && own->placement_index != access()->placement_index)
    own = own->outer.get();
  return own;
}

const sandbox_handle& step_actor::sandbox() const {
  const auto* own = branch_sandbox();
  return own != nullptr ? own->actor
                        : plan().placements[access()->placement_index].sandbox;
}

const sandbox_settings& step_actor::settings_of_sandbox() const {
  const auto* own = branch_sandbox();
  return own != nullptr
             ? *own->settings
             : plan().placements[access()->placement_index].spec.settings;
}

tool_session step_actor::new_tool_session() const {
  const auto& settings = settings_of_sandbox();
  return {.command_timeout = settings.timeout,
          .payload_limit = settings.payload_limit(),
          .secret_values = &plan().secret_values};
}

request_id step_actor::call_sandbox(sandbox_call call,
                                    std::string_view checkpoint) {
  const auto made = track_request({});
  submit_call message{made, std::move(call), {step_handle{this}, made}};
  if (plan().options.journaled && !checkpoint.empty()) {
    message.path = path();
    message.checkpoint = checkpoint;
    if (plan().placements[access()->placement_index].is_lent)
      message.events = plan().options.events;
  }
  compat::time_slice::post(sandbox(), std::move(message));
  return made;
}

void step_actor::call_sandbox_then(sandbox_call call,
                                   std::string_view checkpoint,
                                   std::function<void(sandbox_reply)> then) {
  requests_.at(call_sandbox(std::move(call), checkpoint)).then =
      std::move(then);
}

void step_actor::call_sandbox_regardless(
    sandbox_call call, std::function<void(sandbox_reply)> then) {
  auto& request = requests_.at(call_sandbox(std::move(call)));
  request.then = std::move(then);
  request.is_lasting = true;
}

void step_actor::take_answer(call_answered answered) {
  const auto request = requests_.extract(answered.id);
  if (request && request.mapped().is_lasting) {
    request.mapped().then(std::move(answered.reply));
    return answer_if_idle();
  }
  run_unless_ending([&] {
    if (request && request.mapped().then)
      request.mapped().then(std::move(answered.reply));
    else
      on_call(answered.id, std::move(answered.reply));
  });
}

void step_actor::cancel_sandbox_call(request_id id) const {
  compat::post(sandbox(), cancel_call{id});
}

void step_actor::call_sandbox_at_the_end(sandbox_call call) {
  const auto made = track_request({});
  requests_.erase(made);
  at_the_end([this, made, call = std::move(call)] {
    compat::post(sandbox(), submit_call{made, call});
  });
}

void step_actor::call_model(const agent& caller,
                            std::shared_ptr<const model_request> request) {
  const auto& planned = plan().agents.at(&caller);
  const auto& policy = definition().policy;
  planned.model->prepare(*request);
  const auto& gate = planned.gate->current();
  const auto made = track_request(gate);
  compat::post(
      gate, ask_model{.id = made,
                      .model = planned.model,
                      .request = std::move(request),
                      .retries = {policy.max_retries.value_or(default_retries),
                                  policy.retry_delay},
                      .rpm_limit = planned.rpm_limit,
                      .budget = plan().budget,
                      .max_tokens = caller.llm.max_tokens,
                      .promise = {step_handle{this}, made},
                      .events = plan().options.events,
                      .path = path()});
}

} // namespace troupe::core
