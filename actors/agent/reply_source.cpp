#include "actors/agent/reply_source.hpp"

#include "actors/agent/replay.hpp"
#include "actors/agent/tool_set.hpp"
#include "flows/request_digest.hpp"
#include "messages/values/earlier_replies.hpp"

namespace troupe::core {
namespace {

/// The checkpoint of what the step's failed requests were charged.
constexpr std::string_view failures_charged = "failures-usage";

/// The checkpoint of `transcript::forgotten`.
constexpr std::string_view exchanges_forgotten = "forgotten";

std::string delegate_usage(std::size_t turn, std::size_t index) {
  return checkpoint_names::call(turn, index) + "-usage";
}

bool keeps_digests(const run_options& options) {
  return options.journaled || options.recorded || options.reused;
}

} // namespace

std::optional<model_reply> reply_source::last_restored() const {
  if (!step_.plan().options.resumed)
    return std::nullopt;
  shared_value last;
  for (std::size_t turn = 1;
       auto next = step_.checkpoints().lookup(checkpoint_names::reply(turn));
       ++turn)
    last = std::move(next);
  return last ? std::optional{reply_in(*last)} : std::nullopt;
}

void reply_source::count_restored_failures() {
  if (const auto before = step_.checkpoints().lookup(failures_charged)) {
    failures_usage_ = tokens_stored_in(*before);
    step_.count_usage(failures_usage_, 0);
  }
}

void reply_source::count_restored_replies() {
  for (std::size_t turn = 1; const auto next = step_.checkpoints().lookup(
                                 checkpoint_names::reply(turn));
       ++turn)
    count_restored(*next, turn);
}

void reply_source::count_restored(const value& checkpoint, std::size_t turn) {
  const bool was_paid_for =
      field(checkpoint, "reused") != true && !step_.plan().options.replayed;
  step_.count_usage(tokens_stored_in(field(checkpoint, "usage")),
                    was_paid_for ? 1 : 0);
  const auto& kept = step_.checkpoints();
  for (std::size_t at = 0; ask().team && at < field(checkpoint, "calls").size();
       ++at)
    if (const auto used = kept.lookup(delegate_usage(turn, at));
        used && kept.lookup(checkpoint_names::call(turn, at)))
      step_.count_usage(tokens_stored_in(field(*used, "tokens")),
                        count_field(*used, "calls"));
}

void reply_source::record_delegate_usage(std::size_t index,
                                         const model_usage& used) {
  step_.checkpoints().record(
      delegate_usage(turn_, index),
      share({{"tokens", as_checkpoint(used.tokens)}, {"calls", used.calls}}));
}

std::size_t reply_source::restored_forgotten() const {
  const auto before = step_.checkpoints().lookup(exchanges_forgotten);
  return before && before->is_number_unsigned() ? before->get<std::size_t>()
                                                : 0;
}

bool reply_source::is_next_restored() const {
  return step_.plan().options.resumed &&
         step_.checkpoints().lookup(checkpoint_names::reply(turn_ + 1));
}

bool reply_source::is_next_recorded() const {
  const auto& kept = step_.checkpoints();
  return kept.lookup_in_recording(checkpoint_names::reply(turn_ + 1)) ||
         kept.lookup_in_recording(checkpoint_names::refusal(turn_ + 1));
}

// A reply that is at hand goes through the mailbox, or a long conversation
// would be one deep recursion.
void reply_source::request_reply() {
  const bool is_restored = is_next_restored();
  ++turn_;
  if (!is_restored)
    return request_another();
  step_.yield([this] {
    const auto stored =
        step_.checkpoints().lookup(checkpoint_names::reply(turn_));
    count_restored(*stored, turn_);
    then_(std::make_shared<const model_reply>(reply_in(*stored)),
          reply_origin::journal);
  });
}

void reply_source::request_another() {
  if (step_.plan().options.replayed)
    return step_.yield([this] {
      take(recorded_reply(step_.checkpoints(), turn_, workspace_of(step_)),
           reply_origin::recording);
    });
  if (transcript_->unread_bytes() <= most_digested_on_an_actor)
    return reuse_or_ask(reuse_or_prepare());
  // The step does nothing else meanwhile, and the hold keeps it from ending.
  step_.offload([this, hold = step_.hold_answer()](
                    const std::stop_token&) -> std::function<void()> {
    return [this, reused = reuse_or_prepare()]() mutable {
      reuse_or_ask(std::move(reused));
    };
  });
}

/// Does all the work that grows with the request's new messages.
std::optional<model_reply> reply_source::reuse_or_prepare() {
  const auto& options = step_.plan().options;
  transcript_->catch_up(keeps_digests(options));
  if (keeps_digests(options))
    digest_ = request_digest();
  // A service would not run its own tools for a reply that it never made, and
  // its session cannot skip a turn.
  if (options.reused && !agent().has_service_tools && !has_a_session_)
    if (auto reused = options.reused->take(digest_, step_.path()))
      return reused;
  step_.plan().agents.at(&agent()).model->prepare(transcript_->request);
  return std::nullopt;
}

std::string reply_source::request_digest() const {
  const auto& plan = step_.plan();
  const auto& request = transcript_->request;
  content_hasher hasher;
  hasher.add(plan.map.digests.at(&agent()))
      .add(plan.agents.at(&agent()).model_name)
      .add(static_cast<std::uint64_t>(request.choice))
      .add(request.output_schema ? to_json(*request.output_schema) : "");
  for (const auto* offered : request.tools) {
    const auto known = plan.map.digests.find(offered);
    hasher.add(known != plan.map.digests.end() ? known->second
                                               : digest_of(*offered));
  }
  transcript_->add_to(hasher.add(request.tools.size()));
  return in_hex(hasher.finish());
}

void reply_source::reuse_or_ask(std::optional<model_reply> reused) {
  if (const auto instead = std::exchange(instead_of_model_, nullptr);
      instead && !reused)
    return instead();
  if (reused)
    return step_.yield([this, reply = std::move(*reused)]() mutable {
      take(std::move(reply), reply_origin::earlier_run);
    });
  const auto& loops = step_.plan().hosted_sessions;
  if (agent().run_on.name.empty() || !loops ||
      std::exchange(has_a_session_, true))
    return ask_model();
  // A hosted loop needs its session before its first request. This is no
  // `await`: the session must be closed when the step ends, and the callback
  // runs again, with a failure, if the session breaks between turns.
  step_.at_the_end(loops->attend(
      transcript_->request,
      [this, back = step_.continuation_poster()](const result<void>& session) {
        back([this, session] {
          session ? ask_model() : step_.fail_step(session.error());
        });
      }));
}

/// The model gate reads the request only until it answers, so the request is
/// shared and not copied.
void reply_source::ask_model() {
  step_.call_model(agent(), {transcript_, &transcript_->request});
}

void reply_source::on_model(model_result reply) {
  take(std::move(reply), reply_origin::model);
}

void reply_source::take(model_result reply, reply_origin from) {
  if (reply)
    then_(publish(std::move(*reply), from), from);
  else
    on_failure(std::move(reply.error()));
}

void reply_source::on_failure(model_failure failure) {
  auto& why = failure.why;
  if (const auto& used = failure.usage; used.cost || used.is_unpriced()) {
    step_.plan().agents.at(&agent()).meter->add(used, 0);
    step_.count_usage(used, 0);
    step_.checkpoints().record(failures_charged,
                               share(as_checkpoint(failures_usage_ += used)));
  }
  if (failure.kind == model_error_kind::context_overflow) {
    if (const auto cut = transcript_->shorten(); cut.bytes > 0) {
      step_.publish(cut);
      if (cut.exchanges > 0)
        step_.checkpoints().record(exchanges_forgotten,
                                   share(transcript_->forgotten()));
      return ask_model();
    }
    why.message.insert(0, "context overflow, with nothing left to shorten: ");
  }
  if (why.kind != fault::fatal) {
    why.kind = fault::refused;
    if (step_.plan().options.recorded)
      step_.checkpoints().record(checkpoint_names::refusal(turn_),
                                 share(why.message));
  }
  step_.fail_step(why);
}

/// A step that was stopped by a time limit or by a sibling's failure may still
/// be skipped. Its replay must fail here with a refusal, which can be skipped
/// too.
void reply_source::on_stop() {
  if (step_.plan().options.recorded)
    for (const auto turn : {turn_, turn_ + 1})
      step_.checkpoints().record(checkpoint_names::refusal(turn),
                                 share("it was stopped here in the recording"));
}

std::shared_ptr<const model_reply> reply_source::publish(model_reply reply,
                                                         reply_origin from) {
  const auto& planned = step_.plan().agents.at(&agent());
  if (from == reply_origin::recording) {
    reply.usage = {};
    reply.is_reused = false;
  } else {
    const std::uint64_t calls = reply.is_reused ? 0 : 1;
    reply.request_digest = std::move(digest_);
    planned.meter->add(reply.usage, calls);
    step_.count_usage(reply.usage, calls);
    if (reply.is_reused)
      ++step_.plan().replies_reused;
  }
  auto shared = std::make_shared<const model_reply>(std::move(reply));
  step_.publish(
      events::model_answered{planned.model_name, agent().id, turn_, shared});
  return shared;
}

} // namespace troupe::core
