#include "providers/mcp/client.hpp"

#include "providers/mcp/session.hpp"

namespace troupe::core {
namespace {

/// Posts each request from its caller's thread to the session on the event
/// loop, so that no method blocks.
class client final : public tool_server {
public:
  client(io::event_loop& loop, std::shared_ptr<mcp::session> session)
      : loop_(loop), session_(std::move(session)) {}

  ~client() override {
    if (stopped_)
      return;
    session_->abandon();
    loop_.post([session = session_] { session->stop([] {}); });
  }

  cancellation list(std::function<void(result<tool_list>)> done) override {
    const auto id = session_->new_id();
    loop_.post([session = session_, id, done = std::move(done)]() mutable {
      session->list(id, std::move(done));
    });
    return cancellation_of(id);
  }

  std::uint64_t list_version() const override {
    return session_->list_version();
  }

  cancellation call(std::string name, shared_value arguments,
                    std::function<void(tool_result)> done) override {
    const auto id = session_->new_id();
    loop_.post([session = session_, id, name = std::move(name),
                arguments = std::move(arguments),
                done = std::move(done)]() mutable {
      session->call(id, std::move(name), std::move(arguments), std::move(done));
    });
    return cancellation_of(id);
  }

  void stop(std::function<void()> done) override {
    stopped_ = true;
    loop_.post([session = session_, done = std::move(done)]() mutable {
      session->stop(std::move(done));
    });
  }

private:
  cancellation cancellation_of(mcp::rpc_id id) {
    return [&loop = loop_, weak = std::weak_ptr{session_}, id] {
      if (auto session = weak.lock())
        loop.post([session = std::move(session), id] {
          session->cancel_request(id);
        });
    };
  }

  io::event_loop& loop_;
  std::shared_ptr<mcp::session> session_;
  std::atomic<bool> stopped_ = false;
};

} // namespace

std::shared_ptr<tool_server> mcp_server(io::event_loop& loop,
                                        io::http_client& http,
                                        mcp_settings settings,
                                        const environment& host) {
  auto carrier = settings.url.empty() ? mcp::over_stdio(loop, settings, host)
                                      : mcp::over_http(loop, http, settings);
  return std::make_shared<client>(
      loop, std::make_shared<mcp::session>(loop, std::move(settings),
                                           std::move(carrier)));
}

} // namespace troupe::core
