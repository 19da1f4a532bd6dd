#include "actors/agent/tool_user.hpp"
#include "messages/values/overloaded.hpp"

namespace troupe::core {
namespace {

/// Passes other programs' calls to the sandbox actor, as an agent does a
/// model's.
class serve_actor final : public step_actor {
public:
  using step_actor::step_actor;

private:
  struct open_request {
    request_id id = 0;
    const tool* used = nullptr; ///< Null for a bare call.
    shared_value arguments;
  };

  /// A runtime waits for whoever holds its machine, so that goes last.
  struct way_in {
    std::shared_ptr<core::executor> executor;
    std::function<void(std::function<void()>)> back;
  };

  sandbox_clients& clients() const { return *kind<steps::serve>().to; }

  void begin() override {
    session_ = new_tool_session();
    std::vector<tool_spec> specs;
    for (const auto* each : access()->tools)
      specs.push_back(each->spec());
    at_the_end([this] { clients().dismiss(why_it_ends_); });
    clients().admit(
        std::move(specs),
        [this, way = way_in{plan().executor, way_back()}](const auto& news) {
          way.back([this, news] { take(*news); });
        });
  }

  void take(client_input& news) {
    for (auto& request : news.requests) {
      const auto id = request.id;
      std::visit(
          overloaded{
              [&](sandbox_call& call) { send({id}, std::move(call)); },
              [&](const client_tool_call& asked) { use_tool(id, asked); },
              [&](client_cancel) {
                if (const auto sent = request_ids_.find(id);
                    sent != request_ids_.end())
                  cancel_sandbox_call(sent->second);
              },
          },
          request.wants);
    }
    if (news.ending)
      *news.ending ? finish(step_outcome::of(step_output::of(share(""))))
                   : fail_step(news.ending->error());
  }

  void use_tool(request_id id, const client_tool_call& asked) {
    const open_request made{id, find_tool(*plan().catalogue, asked.tool),
                            asked.arguments};
    publish(
        events::tool_started{std::to_string(id), asked.tool, asked.arguments});
    if (auto call = made.used->plan(*asked.arguments, session_))
      send(made, std::move(*call));
    else
      show(id, tool_failure(call.error().message));
  }

  void send(open_request made, sandbox_call call) {
    const auto sent = request_ids_[made.id] = call_sandbox(std::move(call));
    open_.emplace(sent, std::move(made));
  }

  void on_call(request_id sent, sandbox_reply reply) override {
    const auto done = std::move(open_.extract(sent).mapped());
    request_ids_.erase(done.id);
    if (!reply && reply.error().ends_the_run()) {
      why_it_ends_ = reply.error().message;
      fail_step(reply.error());
    } else if (done.used == nullptr) {
      clients().answer(done.id, std::move(reply));
    } else {
      show(done.id, reply ? done.used->present(*done.arguments,
                                               std::move(*reply), session_)
                          : tool_failure(reply.error().message));
    }
  }

  void show(request_id id, tool_result shown) {
    publish(events::tool_finished{std::to_string(id), share(shown.text),
                                  shown.failed,
                                  std::string{checkpoint_names::result}});
    clients().answer(id, std::move(shown));
  }

  tool_session session_;
  std::unordered_map<request_id, open_request>
      open_; ///< By the sandbox's ticket.
  std::unordered_map<request_id, request_id>
      request_ids_; ///< By the visit's id.
  std::string why_it_ends_ = "the server was stopped";
};

} // namespace

step_handle spawn_kind(caf::actor_system& system, step_setup setup,
                       const steps::serve&) {
  return spawn_as<serve_actor>(system, std::move(setup));
}

} // namespace troupe::core
