#include <troupe/caf.hpp>

#include "messages/protocols/all.hpp"
#include "runtime/api/extensions.hpp"

namespace troupe {
namespace {

/// Makes one request of a tool's actor. It is killed if the call is withdrawn.
class messenger final : public caf::event_based_actor {
public:
  messenger(caf::actor_config& config, caf::actor server, tool_request asked,
            std::function<void(expected<value>)> done)
      : caf::event_based_actor(config), server_(std::move(server)),
        asked_(std::move(asked)), done_(std::move(done)) {}

  caf::behavior make_behavior() override {
    core::compat::request(*this, server_, std::move(asked_))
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
  tool_request asked_;
  std::function<void(expected<value>)> done_;
};

} // namespace

tool actor_tool(tool_spec spec, caf::actor server) {
  auto start =
      [server = std::move(server)](
          tool_request asked,
          std::function<void(expected<value>)> done) -> std::function<void()> {
    if (!server) {
      done(fail("the tool has no actor"));
      return nullptr;
    }
    // The call outlives the pool's work, and so the token that came with that.
    const std::stop_source unwanted;
    asked.stop = unwanted.get_token();
    const caf::actor sent = server->home_system().spawn<messenger>(
        server, std::move(asked), std::move(done));
    return [sent, unwanted] {
      std::stop_source{unwanted}.request_stop();
      caf::anon_send_exit(sent, caf::exit_reason::kill);
    };
  };
  return made_of({.spec = std::move(spec), .start = std::move(start)});
}

} // namespace troupe
