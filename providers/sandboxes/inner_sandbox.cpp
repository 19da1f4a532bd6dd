#include "providers/sandboxes/inner_sandbox.hpp"

#include <fmt/format.h>

#include "providers/sandboxes/guarded.hpp"

namespace troupe::core {
namespace {

/// The id of the strand's own calls. Steps' request ids begin above it.
constexpr request_id own_request_id = 1;

} // namespace

void inner_sandbox::provision(sandbox_spec spec) {
  ready_.reset();
  lost_.reset();
  is_releasing_ = false;
  name_ = spec.name;
  spec.origin.reset();
  // This runs on the provider's thread, and uses `this` only on the strand.
  session_ = provider_->provision(
      std::move(spec),
      [this, strand = strand_, notify = notify_](sandbox_update update) {
        if (auto* answers = std::get_if<calls_answered>(&update)) {
          auto& replies = answers->replies;
          const auto ours =
              std::ranges::find_if(replies, [](const auto& reply) {
                return reply.first == own_request_id;
              });
          if (ours != replies.end()) {
            strand->post([this, reply = std::move(ours->second)]() mutable {
              reply_ = std::move(reply);
            });
            replies.erase(ours);
          }
          if (!replies.empty())
            notify(std::move(update));
        } else if (std::holds_alternative<sandbox_progress>(update) ||
                   std::holds_alternative<connection_refused>(update) ||
                   std::holds_alternative<sandbox_stop_requested>(update)) {
          notify(std::move(update));
        } else {
          strand->post([this, update = std::move(update)] { take(update); });
        }
      });
}

void inner_sandbox::take(sandbox_update update) {
  if (auto* started = std::get_if<sandbox_ready>(&update)) {
    ready_ = std::move(*started);
  } else if (const auto* failed = std::get_if<sandbox_failed>(&update)) {
    lost_ = failed->why;
    if (is_serving_)
      notify_(std::move(update));
  } else if (auto* released = std::get_if<sandbox_released>(&update)) {
    released->warnings.insert(released->warnings.end(),
                              report_.warnings.begin(), report_.warnings.end());
    report_ = std::move(*released);
    session_.reset();
  }
}

void inner_sandbox::begin_serving() {
  is_serving_ = true;
  notify_(ready_.value_or(sandbox_ready{}));
  if (lost_)
    notify_(sandbox_failed{*lost_});
}

void inner_sandbox::send(sandbox_call call) {
  reply_.reset();
  if (!session_ || is_releasing_)
    lost_ = lost_.value_or("the sandbox has been stopped");
  if (!lost_)
    session_->submit(own_request_id, std::move(call));
}

void inner_sandbox::cancel() {
  if (!is_answered())
    session_->cancel(own_request_id);
}

sandbox_reply inner_sandbox::take_reply() {
  if (reply_)
    return std::move(*reply_);
  return fail(lost_.value_or(""), fault::sandbox_lost);
}

sandbox_reply inner_sandbox::call(sandbox_call call) {
  send(std::move(call));
  strand_->block_until([this] { return is_answered(); });
  return take_reply();
}

void inner_sandbox::release() {
  if (!session_ || std::exchange(is_releasing_, true))
    return;
  if (const auto asked = guarded([this] { session_->release(); }); !asked)
    take(sandbox_released{.unconfirmed =
                              fmt::format("sandbox {} may still exist: {}",
                                          name_, asked.error().message)});
}

} // namespace troupe::core
