#include "actors/remote/serve_actor.hpp"

#include "actors/base/step_factory.hpp"
#include "messages/values/overloaded.hpp"
#include "providers/journal/line_codec.hpp"
#include "providers/tools/workspace_tools.hpp"

namespace troupe::core {
namespace {

/// Passes other programs' calls to the sandbox actor. Unlike an agent's, these
/// calls can be cancelled one by one and need not be tool calls, so the actor
/// uses no `tool_set`.
class serve_actor final : public step_actor {
public:
  serve_actor(caf::actor_config& config, step_setup setup,
              const std::shared_ptr<sandbox_clients>* clients)
      : step_actor(config, std::move(setup)), clients_(**clients) {}

private:
  struct client_call {
    request_id id = 0;
    const tool* used = nullptr; ///< Null for a plain sandbox call.
    shared_value arguments;
  };

  /// A runtime waits for every holder of its executor. The executor comes first
  /// here so that it is released after the actor's handle.
  struct mailbox_link {
    std::shared_ptr<core::executor> executor;
    std::function<void(std::function<void()>)> post;
  };

  const tool* offered(const tool* usual) const {
    return usual->spec().name == command_->spec().name ? command_.get() : usual;
  }

  void begin() override {
    session_ = new_tool_session();
    session_.verbatim = true;
    std::vector<tool_spec> specs;
    for (const auto* each : access()->tools)
      specs.push_back(offered(each)->spec());
    at_the_end([this] { clients_.dismiss(end_reason_); });
    clients_.admit(
        std::move(specs),
        [this, link = mailbox_link{plan().executor, continuation_poster()}](
            const auto& input) {
          link.post([this, input] { on_input(*input); });
        });
  }

  void on_input(client_input& input) {
    for (auto& request : input.requests) {
      const auto id = request.id;
      std::visit(
          overloaded{
              [&](sandbox_call& call) { send({id}, std::move(call)); },
              [&](const client_tool_call& asked) { use_tool(id, asked); },
              [&](client_cancel) {
                if (const auto sent = sandbox_ids_.find(id);
                    sent != sandbox_ids_.end())
                  cancel_sandbox_call(sent->second);
              },
          },
          request.wants);
    }
    if (input.ending)
      *input.ending ? finish(step_outcome::of(step_output::of(share(""))))
                    : fail_step(input.ending->error());
  }

  void use_tool(request_id id, const client_tool_call& asked) {
    const client_call made{
        id, offered(find_tool(*plan().catalogue, asked.tool)), asked.arguments};
    publish(
        events::tool_started{std::to_string(id), asked.tool, asked.arguments});
    if (auto call = made.used->plan(*asked.arguments, session_))
      send(made, std::move(*call));
    else
      answer_tool_call(id, tool_failure(call.error().message));
  }

  void send(client_call made, sandbox_call call) {
    const auto sent = sandbox_ids_[made.id] = call_sandbox(std::move(call));
    open_.emplace(sent, std::move(made));
  }

  void on_call(request_id sent, sandbox_reply reply) override {
    const auto done = std::move(open_.extract(sent).mapped());
    sandbox_ids_.erase(done.id);
    if (!reply && reply.error().ends_the_run()) {
      end_reason_ = reply.error().message;
      fail_step(reply.error());
    } else if (done.used == nullptr) {
      clients_.answer(done.id, std::move(reply));
    } else {
      answer_tool_call(done.id,
                       reply ? done.used->present(*done.arguments,
                                                  std::move(*reply), session_)
                             : tool_failure(reply.error().message));
    }
  }

  void answer_tool_call(request_id id, tool_result shown) {
    if (const auto& all = plan().options.codec;
        all && all->for_models() != nullptr) {
      shown.text = all->for_models()->shown(shown.text);
      auto data = shown.data ? *shown.data : value{};
      for (auto& each : data)
        if (each.is_string())
          each = all->for_models()->shown(to_text(each));
      shown.data = shown.data ? share(std::move(data)) : nullptr;
    }
    publish(events::tool_finished{std::to_string(id), share(shown.text),
                                  shown.failed,
                                  std::string{checkpoint_names::result}});
    clients_.answer(id, std::move(shown));
  }

  sandbox_clients& clients_;
  std::shared_ptr<const tool> command_ = command_tool_for_clients();
  tool_session session_;
  /// The unanswered calls, by the request id that the sandbox knows.
  std::unordered_map<request_id, client_call> open_;
  /// The sandbox's request id for each request id of the clients.
  std::unordered_map<request_id, request_id> sandbox_ids_;
  std::string end_reason_ = "the server was stopped";
};

} // namespace

steps::custom serve_step(std::shared_ptr<sandbox_clients> clients) {
  // Stored journals know this kind of step as "offer".
  return {.key = "offer",
          .factory = factory_of<serve_actor>(std::move(clients))};
}

} // namespace troupe::core
