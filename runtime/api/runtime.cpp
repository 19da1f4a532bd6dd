#include <future>

#include <troupe/caf.hpp>

#include "providers/builtin.hpp"
#include "runtime/api/owner_monitor_actor.hpp"
#include "runtime/api/start_run.hpp"

namespace troupe {

std::string_view to_string(status state) {
  return core::to_string(state == status::succeeded   ? core::status::succeeded
                         : state == status::cancelled ? core::status::cancelled
                         : state == status::waiting   ? core::status::waiting
                                                      : core::status::failed);
}

runtime::parts::parts(caf::actor_system* borrowed, runtime_options given)
    : options([&] {
        std::error_code ignored;
        if (!given.state_directory.empty())
          given.state_directory = absolute(given.state_directory, ignored);
        return std::move(given);
      }()),
      host(options.environment ? core::environment{*options.environment}
                               : core::environment::of_this_process()),
      codec(std::make_shared<const core::line_codec>(core::secrets_in(host))) {
  if (options.max_model_calls == 0)
    problem_ = "max_model_calls must be 1 or more";
  else if (borrowed != nullptr && !core::engine::has_its_types())
    problem_ = "call troupe::register_types before the actor system is made";
  else
    engine_users_.emplace(engine_.emplace(core::builtin_services(host),
                                          options.max_model_calls, borrowed,
                                          troupe::register_types));
}

std::shared_ptr<core::engine> runtime::parts::engine() const {
  return engine_users_ ? engine_users_->share() : nullptr;
}

std::string runtime::parts::why_closed() const {
  return problem_.empty() ? "the runtime has been destroyed" : problem_;
}

const owner_monitor& runtime::parts::owner_monitor(caf::actor_system& system) {
  auto* current = owner_monitor_.load();
  if (current != nullptr)
    return *current;
  // If two threads race, the loser's monitor ends unused.
  auto made = std::make_unique<troupe::owner_monitor>(system);
  return owner_monitor_.compare_exchange_strong(current, made.get())
             ? *made.release()
             : *current;
}

void runtime::parts::on_closing(const std::shared_ptr<void>& owner,
                                std::function<void()> close) {
  const std::lock_guard held{to_close_mutex_};
  // Sweeping only when the vector would grow keeps adding cheap.
  if (to_close_.size() == to_close_.capacity())
    std::erase_if(to_close_,
                  [](const auto& each) { return each.first.expired(); });
  to_close_.emplace_back(owner, std::move(close));
}

void runtime::parts::close() {
  if (!engine_)
    return;
  engine_users_->close_and_wait();
  // Runs are cancelled before their sandboxes are closed, or they would fail.
  engine_->cancel_all();
  for (const auto& [owner, close_it] : std::exchange(to_close_, {}))
    if (const auto alive = owner.lock())
      close_it();
  delete owner_monitor_.exchange(nullptr);
  engine_.reset();
}

runtime::runtime(runtime_options options)
    : parts_(std::make_shared<parts>(nullptr, std::move(options))) {}

runtime::runtime(caf::actor_system& host, runtime_options options)
    : parts_(std::make_shared<parts>(&host, std::move(options))) {}

runtime::~runtime() {
  parts_->close();
}

run_result runtime::run(const workflow& work, std::optional<std::string> input,
                        run_options options) {
  auto answered = std::make_shared<std::promise<run_result>>();
  auto answer = answered->get_future();
  start_run(std::shared_ptr{parts_},
            {.work = work,
             .input = std::move(input),
             .options = std::move(options),
             .answer = [answered = std::move(answered)](run_result result) {
               answered->set_value(std::move(result));
             }});
  try {
    return answer.get();
  } catch (const std::future_error&) {
    return {.status = status::cancelled,
            .error = "the runtime has been destroyed"};
  }
}

expected<execution> runtime::execute_code(const agent& who,
                                          const std::string& code,
                                          std::string_view language) {
  if (auto owned = core::private_access::owned(who.code_sandbox))
    return owned->execute_code(code, language);
  const auto& settings = core::private_access::settings(who.code_sandbox);
  if (settings.name.empty() && !settings.own)
    return fail(fmt::format("the agent '{}' has no code_sandbox", who.name));
  sandbox temporary{*this, settings};
  auto done = temporary.execute_code(code, language);
  if (const auto gone = temporary.stop(); done && !gone)
    return fail(gone.error().message);
  return done;
}

} // namespace troupe
