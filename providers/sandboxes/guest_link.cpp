#include "providers/sandboxes/guest_link.hpp"

#include "messages/values/overloaded.hpp"

namespace troupe::core {
namespace {

std::size_t kind_of_answer(const sandbox_call& call) {
  return std::visit(
      []<class Call>(const Call&) {
        return sandbox_answer{typename answer_to<Call>::type{}}.index();
      },
      call);
}

} // namespace

void guest_link::send(wire::request request, std::string& out) {
  const auto* call = std::get_if<wire::call>(&request);
  if (call == nullptr) {
    wire::append_frame(out, std::move(request));
    return;
  }
  const request_id id = call->id;
  const auto kind = kind_of_answer(call->what);
  if (wire::append_frame(out, std::move(request)))
    open_calls_.emplace(id, kind);
  else
    answers_.replies.emplace_back(id, fail("the call is too large to send"));
}

bool guest_link::receive(std::string_view bytes) {
  if (!greeted_) {
    // Old bytes are searched again only as far as a greeting that the last read
    // cut in two could reach.
    const auto from = before_greeting_.size() -
                      std::min(before_greeting_.size(), wire::greeting.size());
    const auto at = before_greeting_.append(bytes).find(wire::greeting, from);
    if (at == std::string::npos)
      return before_greeting_.size() < 1024 * 1024;
    greeted_ = true;
    bytes =
        std::string_view{before_greeting_}.substr(at + wire::greeting.size());
  }
  bool proper = true;
  return frames_.feed(bytes, [&](wire::response next) {
    proper = proper && accept(next);
  }) && proper;
}

bool guest_link::accept(wire::response& response) {
  return std::visit(
      overloaded{
          [&](wire::ping&) { return true; },
          [&](wire::tunnel_frame& frame) {
            tunnel_frames_.push_back(std::move(frame));
            return true;
          },
          [&](wire::answer& said) {
            const auto open = open_calls_.extract(said.id);
            if (!open || open.mapped() != said.what.index())
              return false;
            answers_.replies.emplace_back(said.id, std::move(said.what));
            return true;
          },
          [&](wire::refusal& said) {
            if (open_calls_.erase(said.id) == 0)
              return false;
            if (said.why.kind != fault::cancelled)
              said.why.kind = fault::refused;
            answers_.replies.emplace_back(said.id, fail(std::move(said.why)));
            return true;
          },
      },
      response);
}

} // namespace troupe::core
