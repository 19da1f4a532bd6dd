#include <troupe/caf.hpp>

#include "messages/protocols/all.hpp"
#include "runtime/api/extensions.hpp"

namespace troupe {
namespace {

/// Sends one call to the application's actor behind an `actor_tool`, and waits
/// for the answer. This actor is killed if the call is cancelled.
class tool_request_actor final : public caf::event_based_actor {
public:
  tool_request_actor(caf::actor_config& config, caf::actor server,
                     tool_request request,
                     std::function<void(expected<value>)> done)
      : caf::event_based_actor(config), server_(std::move(server)),
        request_(std::move(request)), done_(std::move(done)) {}

  caf::behavior make_behavior() override {
    core::compat::request(*this, server_, std::move(request_))
        .then([this](std::string& text) { end(value(std::move(text))); },
              [this](const caf::error& why) {
                end(fail(core::compat::text_of(why)));
              });
    return {};
  }

  void on_exit() override {
    if (done_)
      end(fail("its actor did not answer with text"));
    server_ = nullptr;
  }

private:
  void end(expected<value> outcome) {
    std::exchange(done_, nullptr)(std::move(outcome));
  }

  caf::actor server_;
  tool_request request_;
  std::function<void(expected<value>)> done_;
};

} // namespace

tool actor_tool(tool_spec spec, caf::actor server) {
  auto start =
      [server = std::move(server)](
          tool_request request,
          std::function<void(expected<value>)> done) -> std::function<void()> {
    if (!server) {
      done(fail("the tool has no actor"));
      return nullptr;
    }
    // The call outlives the job on the pool, so it needs a token of its own.
    const std::stop_source stop;
    request.stop = stop.get_token();
    const caf::actor caller = server->home_system().spawn<tool_request_actor>(
        server, std::move(request), std::move(done));
    return [caller, stop] {
      std::stop_source{stop}.request_stop();
      caf::anon_send_exit(caller, caf::exit_reason::kill);
    };
  };
  return make_tool({.spec = std::move(spec), .start = std::move(start)});
}

} // namespace troupe
