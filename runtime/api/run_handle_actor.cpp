#include "runtime/api/owner_monitor_actor.hpp"
#include "runtime/api/start_run.hpp"
#include "runtime/logger_scope.hpp"

namespace troupe {
namespace {

static_assert(caf::id_block::troupe::end <= caf::id_block::troupe_core::begin &&
              caf::id_block::troupe_core::end <=
                  caf::id_block::troupe_calls::begin &&
              caf::id_block::troupe_calls::end <=
                  TROUPE_FIRST_TYPE_ID + type_ids_reserved);

/// A subscriber is asked to confirm the last event of each batch, and loses
/// events while it is too many batches behind.
constexpr std::size_t events_in_a_batch = 256;
constexpr std::size_t most_batches_behind = 64;

/// The actor behind the public `run_actor` handle of one run.
///
///   running --result--> ended --asked for the result, or dismissed--> gone
class run_handle_actor final : public caf::event_based_actor {
public:
  run_handle_actor(caf::actor_config& config,
                   std::shared_ptr<core::cancel_source> cancel,
                   std::shared_ptr<std::atomic<bool>> has_subscribers,
                   caf::actor subscriber,
                   std::shared_ptr<const core::line_codec> codec)
      : caf::event_based_actor(config), cancel_(std::move(cancel)),
        has_subscribers_(std::move(has_subscribers)), codec_(std::move(codec)) {
    if (subscriber)
      subscribers_.push_back({std::move(subscriber)});
  }

  caf::behavior make_behavior() override {
    return {
        [this](result_atom) {
          auto promise = make_response_promise<run_result>();
          promises_.push_back(promise);
          // The promise must be returned before it is delivered, so the answer
          // waits for one more message.
          if (result_)
            core::compat::post(caf::actor{this}, core::continue_step{[] {}});
          return promise;
        },
        [this](cancel_atom) { cancel_->cancel(); },
        [this](subscribe_atom, caf::actor& subscriber) {
          if (subscriber)
            subscribers_.push_back({std::move(subscriber)});
          *has_subscribers_ = true;
          quit_if_done();
        },
        [this](core::dismiss_run) {
          is_dismissed_ = true;
          cancel_->cancel();
          quit_if_done();
        },
        [this](core::continue_step& continuation) {
          continuation.next();
          quit_if_done();
        },
    };
  }

  void on_exit() override {
    cancel_->cancel();
    deliver(result_.value_or(run_result{
        .status = status::cancelled, .error = "the run's actor was killed"}));
  }

  // These two are called through `run_on`.

  void on_result(run_result result) {
    if (!result_)
      result_ = std::move(result);
  }

  void on_event(const core::event& happened) {
    auto next = troupe::as_public(happened, *codec_);
    for (std::size_t at = 0; at < subscribers_.size(); ++at) {
      auto& each = subscribers_[at];
      if (each.batches_behind >= most_batches_behind) {
        ++each.missed;
        continue;
      }
      next.missed = std::exchange(each.missed, 0);
      if (++each.sent % events_in_a_batch != 0) {
        core::compat::post(each.actor, next);
        continue;
      }
      ++each.batches_behind;
      const auto confirmed = [this, at] { --subscribers_[at].batches_behind; };
      core::compat::request(*this, each.actor, next)
          .then(confirmed, [confirmed](const caf::error&) { confirmed(); });
    }
  }

private:
  struct subscription {
    caf::actor actor;
    std::size_t sent = 0;
    std::size_t batches_behind = 0;
    std::size_t missed = 0;
  };

  void deliver(const run_result& result) {
    for (auto& promise : std::exchange(promises_, {}))
      promise.deliver(result);
    for (const auto& each : std::exchange(subscribers_, {}))
      core::compat::post(each.actor, result);
  }

  void quit_if_done() {
    if (result_ &&
        (is_dismissed_ || !promises_.empty() || !subscribers_.empty())) {
      deliver(*result_);
      quit();
    }
  }

  std::shared_ptr<core::cancel_source> cancel_;
  /// Read by the threads that publish events, which skip them until it is set.
  std::shared_ptr<std::atomic<bool>> has_subscribers_;
  std::shared_ptr<const core::line_codec> codec_;
  bool is_dismissed_ = false;
  std::optional<run_result> result_;
  std::vector<caf::typed_response_promise<run_result>> promises_;
  std::vector<subscription> subscribers_;
};

/// Has a `run_handle_actor` call `work` with itself, from its mailbox.
template <class Work>
void run_on(const caf::actor& handle, Work work) {
  auto* self = static_cast<run_handle_actor*>(
      caf::actor_cast<caf::abstract_actor*>(handle));
  core::compat::post(
      handle, core::continue_step{
                  [self, work = std::move(work)]() mutable { work(*self); }});
}

void send_result(const caf::actor& handle, run_result result) {
  run_on(handle, [result = std::move(result)](run_handle_actor& self) mutable {
    self.on_result(std::move(result));
  });
}

} // namespace

void register_types(caf::actor_system_config& config) {
  core::register_types(config);
  core::compat::register_types<caf::id_block::troupe>(config);
  core::compat::register_types<caf::id_block::troupe_calls>(config);
}

run_actor detail::with_caf::start(runtime& on, const workflow& work,
                                  std::optional<std::string> input,
                                  run_options options, audience told) {
  const auto& runtime = core::private_access::parts(on);
  const auto engine = runtime->engine();
  if (!engine)
    return {};
  start_request request{work, std::move(input), std::move(options)};
  const auto has_subscribers =
      std::make_shared<std::atomic<bool>>(told.subscriber != nullptr);
  const core::logger_scope borrowed_thread;
  const caf::actor handle = engine->system().spawn<run_handle_actor>(
      request.cancel, has_subscribers, std::move(told.subscriber),
      runtime->codec);
  runtime->owner_monitor(engine->system()).add(handle, std::move(told.owner));

  request.observe = [handle, has_subscribers](const core::event& happened) {
    if (*has_subscribers && is_public(happened))
      run_on(handle,
             [happened](run_handle_actor& self) { self.on_event(happened); });
  };
  // If the runtime is destroyed while `on_event` is still reading, `answer` is
  // dropped without a call. The handle must get a result all the same.
  const std::shared_ptr<void> fallback{
      nullptr, [handle](void*) {
        send_result(handle, {.status = status::cancelled,
                             .error = "the runtime has been destroyed"});
      }};
  request.answer = [handle, fallback](run_result result) {
    send_result(handle, std::move(result));
  };
  // The caller may be an actor, and starting a run opens files.
  engine->executor().offload(
      [runtime, request = std::move(request)](const std::stop_token&) mutable {
        start_run(runtime, std::move(request));
      },
      [] {});
  return caf::actor_cast<run_actor>(handle);
}

} // namespace troupe
