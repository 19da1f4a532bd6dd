#include "runtime/api/owner_monitor.hpp"
#include "runtime/api/runtime_state.hpp"

namespace troupe {
namespace {

static_assert(caf::id_block::troupe::end <= caf::id_block::troupe_core::begin &&
              caf::id_block::troupe_core::end <=
                  TROUPE_FIRST_TYPE_ID + type_ids_reserved);

/// A subscriber is asked to confirm one event in so many, and loses events
/// while it is too far behind.
constexpr std::size_t events_in_a_batch = 256;
constexpr std::size_t most_batches_behind = 64;

/// The public face of one run.
///
///   launching --> running --> ended --asked or dismissed--> gone
class run_handle final : public caf::event_based_actor {
public:
  run_handle(caf::actor_config& config,
             std::shared_ptr<std::atomic<bool>> is_heard, caf::actor subscriber,
             std::shared_ptr<const core::line_codec> codec)
      : caf::event_based_actor(config), is_heard_(std::move(is_heard)),
        codec_(std::move(codec)) {
    if (subscriber)
      subscribers_.push_back({std::move(subscriber)});
  }

  caf::behavior make_behavior() override {
    return {
        [this](result_atom) {
          auto promise = make_response_promise<run_result>();
          askers_.push_back(promise);
          // After this handler, so that the promise is returned before it is
          // kept.
          if (result_)
            core::compat::post(caf::actor{this}, core::continue_step{[] {}});
          return promise;
        },
        [this](cancel_atom) { cancel(); },
        [this](subscribe_atom, caf::actor& subscriber) {
          if (subscriber)
            subscribers_.push_back({std::move(subscriber)});
          *is_heard_ = true;
          leave_if_done();
        },
        [this](core::dismiss_run) {
          is_dismissed_ = true;
          cancel();
          leave_if_done();
        },
        [this](core::continue_step& news) {
          news.next();
          leave_if_done();
        },
    };
  }

  void on_exit() override {
    cancel();
    hand_over(result_.value_or(run_result{
        .status = status::cancelled, .error = "the run's actor was killed"}));
  }

  // The rest is called from `continue_step`s.

  void on_launch(core::cancellation cancel_it) {
    cancel_ = std::move(cancel_it);
    if (is_cancelled_)
      cancel();
  }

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

  void cancel() {
    is_cancelled_ = true;
    if (cancel_)
      cancel_();
  }

  void hand_over(const run_result& result) {
    for (auto& promise : std::exchange(askers_, {}))
      promise.deliver(result);
    for (const auto& each : std::exchange(subscribers_, {}))
      core::compat::post(each.actor, result);
  }

  void leave_if_done() {
    if (result_ &&
        (is_dismissed_ || !askers_.empty() || !subscribers_.empty())) {
      hand_over(*result_);
      quit();
    }
  }

  std::shared_ptr<std::atomic<bool>> is_heard_;
  std::shared_ptr<const core::line_codec> codec_;
  core::cancellation cancel_;
  bool is_cancelled_ = false;
  bool is_dismissed_ = false;
  std::optional<run_result> result_;
  std::vector<caf::typed_response_promise<run_result>> askers_;
  std::vector<subscription> subscribers_;
};

/// Has `work` called with the actor, on its own thread.
template <class Work>
void tell(const caf::actor& face, Work work) {
  auto* self =
      static_cast<run_handle*>(caf::actor_cast<caf::abstract_actor*>(face));
  core::compat::post(
      face, core::continue_step{
                [self, work = std::move(work)]() mutable { work(*self); }});
}

} // namespace

void register_types(caf::actor_system_config& config) {
  core::register_types(config);
  core::compat::register_types<caf::id_block::troupe>(config);
}

run_actor detail::with_caf::start(runtime& on, const workflow& work,
                                  std::optional<std::string> input,
                                  run_options options, audience told) {
  const auto& runtime = core::private_access::parts(on);
  const auto inside = runtime->enter();
  if (!inside)
    return {};
  auto& engine = *runtime->engine;
  const auto is_heard =
      std::make_shared<std::atomic<bool>>(told.subscriber != nullptr);
  const caf::actor face = engine.system().spawn<run_handle>(
      is_heard, std::move(told.subscriber), runtime->codec);
  {
    const std::lock_guard held{runtime->launching};
    if (!runtime->owner_monitor)
      runtime->owner_monitor = std::make_shared<owner_monitor>(engine.system());
    runtime->owner_monitor->add(face, std::move(told.owner));
  }
  // If the runtime goes while `on_event` is still reading, the answer is
  // dropped.
  const std::shared_ptr<void> in_any_case{
      nullptr, [face](void*) {
        tell(face, [](run_handle& self) {
          self.on_result({.status = status::cancelled,
                          .error = "the runtime has been destroyed"});
        });
      }};
  launch_request asked{
      .work = work,
      .input = std::move(input),
      .options = std::move(options),
      .overhear =
          [face, is_heard](const core::event& happened) {
            if (*is_heard && is_public(happened))
              tell(face,
                   [happened](run_handle& self) { self.on_event(happened); });
          },
      .answer =
          [face, in_any_case](run_result result) {
            tell(face, [result = std::move(result)](run_handle& self) mutable {
              self.on_result(std::move(result));
            });
          }};
  // On the pool, since planning takes time and a journal takes files.
  engine.executor().offload(
      [runtime, face,
       asked = std::move(asked)](const std::stop_token&) mutable {
        const auto cancel = launch(runtime, std::move(asked));
        // If the actor has been killed meanwhile, this message is dropped
        // unread.
        const std::shared_ptr<bool> delivered{new bool{false},
                                              [cancel](const bool* was) {
                                                if (!*was)
                                                  cancel();
                                                delete was;
                                              }};
        tell(face, [cancel, delivered](run_handle& self) {
          *delivered = true;
          self.on_launch(cancel);
        });
      },
      [] {});
  return caf::actor_cast<run_actor>(face);
}

} // namespace troupe
