#include "runtime/api/sandbox_instance.hpp"

#include "runtime/logger_scope.hpp"

namespace troupe {

void sandbox_instance::release::tell_all() {
  if (is_done)
    waiting.drain([this](const auto& then) { then(outcome); });
}

instance_ptr
sandbox_instance::spawn(const runtime_ptr& owner, core::engine& engine,
                        std::shared_ptr<const sandbox_lineage> from,
                        core::sandbox_spec spec,
                        std::shared_ptr<core::sandbox_provider> provider,
                        std::function<core::result<void>()> clean_up) {
  auto made = std::make_shared<sandbox_instance>();
  made->runtime = owner;
  made->name = spec.name;
  made->lineage = std::move(from);
  auto on_released = [ended = made->release_,
                      executor = engine.share_executor(),
                      clean_up = std::move(clean_up)](
                         const core::sandbox_released& report) {
    ended->warnings = report.warnings;
    const auto announce = [ended, executor,
                           why = report.unconfirmed ? report.unconfirmed
                                                    : report.failure](
                              const core::result<core::result<void>>& cleaned) {
      ended->outcome = why       ? core::result<void>{core::fail(*why)}
                       : cleaned ? *cleaned
                                 : core::fail(cleaned.error());
      ended->is_done = true;
      ended->tell_all();
    };
    if (!clean_up)
      return announce({});
    executor->compute<core::result<void>>(
        [clean_up](const std::stop_token&) { return clean_up(); }, announce);
  };
  const core::logger_scope borrowed_thread;
  made->actor_ = core::spawn_sandbox(engine.system(),
                                     {.provider = std::move(provider),
                                      .spec = std::move(spec),
                                      .events = made->lineage->events,
                                      .loans = made->loans,
                                      .on_released = std::move(on_released),
                                      .executor = engine.share_executor()});
  made->port_ = core::port_of(made->actor_);
  owner->on_closing(made, [self = made.get()] { self->close_and_forget(); });
  return made;
}

void sandbox_instance::submit(core::request_id id, core::sandbox_call call,
                              callback then) {
  if (const auto engine = runtime->engine())
    return port_->submit(id, std::move(call), std::move(then));
  then(core::fail(runtime->why_closed(), core::fault::sandbox_lost));
}

void sandbox_instance::cancel(core::request_id id) {
  if (const auto engine = runtime->engine())
    port_->cancel(id);
}

void sandbox_instance::close(done_callback then) {
  loans->has_ended = true;
  if (const auto engine = runtime->engine())
    core::compat::post(actor_, core::close_sandbox{});
  release_->waiting.push(std::move(then));
  release_->tell_all();
}

void sandbox_instance::close_and_forget() {
  port_.reset();
  if (const auto last = std::exchange(actor_, nullptr))
    core::compat::post(last, core::close_sandbox{});
}

} // namespace troupe
