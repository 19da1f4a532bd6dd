#include "providers/sandboxes/remote/remote_clients.hpp"

#include <algorithm>

#include "messages/values/overloaded.hpp"
#include "providers/io/child.hpp"
#include "providers/sandboxes/command_environment.hpp"
#include "providers/sandboxes/remote/proxy_frame.hpp"

namespace troupe::core {
namespace {

using namespace std::chrono_literals;

/// A client pings every 5 s.
constexpr auto liveness_interval = 5s;
constexpr int most_silent_intervals = 6;

constexpr std::size_t largest_proxy_frame = 1024 * 1024;

/// The overrides may be called on any thread; the rest runs on `loop_`.
class attached_clients final : public sandbox_clients {
public:
  attached_clients(listening_proxy proxy, std::function<void()> on_open)
      : proxy_(std::move(proxy)), on_open_(std::move(on_open)) {}

  void admit(std::vector<tool_spec>, listener notify) override {
    loop_.post([this, notify = std::move(notify)] {
      notify_ = notify;
      out_.emplace(loop_, std::move(proxy_.to_clients));
      in_.emplace(loop_, std::move(proxy_.from_clients),
                  [this](auto bytes) { on_bytes(bytes); });
      exit_.emplace(loop_, proxy_.id, [this](auto) { on_exit(); });
      liveness_timer_.emplace(loop_, [this] { drop_silent_clients(); })
          .start(liveness_interval);
      on_open_();
    });
  }

  void answer(request_id id,
              std::variant<sandbox_reply, tool_result> given) override {
    if (answers_.push({id, std::get<sandbox_reply>(std::move(given))}))
      loop_.post([this] {
        answers_.drain([this](auto& next) {
          send_reply(next.first, std::move(next.second));
        });
        flush();
      });
  }

  void dismiss(std::string why) override {
    loop_.post([this, why = std::move(why)] {
      notify_ = nullptr;
      while (!clients_.empty())
        drop(clients_.begin()->first, why);
      flush();
      liveness_timer_.reset();
      out_.reset();
      in_.reset();
    });
  }

private:
  struct client {
    wire::frame_reader<wire::request> frames;
    std::vector<std::string> environment;
    std::unordered_map<request_id, request_id>
        open_calls; ///< The server's id for each open call, by the client's id.
    std::string unsent{wire::greeting};
    int silent_intervals = 0;
  };

  void on_bytes(std::string_view bytes) {
    frames_.feed(bytes, [this](const wire::proxy_frame& next) {
      if (next.bytes.empty() && !next.is_last)
        clients_.try_emplace(next.client);
      const auto found = clients_.find(next.client);
      if (found == clients_.end())
        return;
      found->second.silent_intervals = 0;
      if (next.is_last ||
          !found->second.frames.feed(next.bytes, [&](wire::request request) {
            take(next.client, request);
          }))
        drop(next.client, "it sent something that is not a call");
    });
    flush();
  }

  void take(std::uint64_t from, wire::request& request) {
    auto& sender = clients_.at(from);
    std::visit(
        overloaded{
            [&](wire::configure& settings) {
              // A client's defaults must not override the server's `env`.
              sender.environment = std::move(settings.environment);
              for (const auto& usual : command_environment({}))
                if (const auto found =
                        std::ranges::find(sender.environment, usual);
                    found != sender.environment.end())
                  sender.environment.erase(found);
            },
            [&](wire::call& call) { start(from, call); },
            [&](wire::cancel& call) {
              if (const auto found = sender.open_calls.find(call.id);
                  found != sender.open_calls.end())
                input_.requests.push_back({found->second, client_cancel{}});
            },
            [&](wire::ping&) { send(sender, wire::ping{}); },
            [](wire::tunnel_frame&) {},
        },
        request);
  }

  void start(std::uint64_t from, wire::call& call) {
    auto& sender = clients_.at(from);
    // A host call would name folders of the server's own machine.
    if (std::holds_alternative<host_call>(call.what) ||
        std::holds_alternative<advance_agent_loop>(call.what) ||
        !sender.open_calls.emplace(call.id, ++last_id_).second)
      return send(sender, wire::refusal{
                              call.id,
                              {.message = "a server does not take this call"}});
    if (auto* command = std::get_if<run_command>(&call.what))
      command->environment.insert(command->environment.begin(),
                                  sender.environment.begin(),
                                  sender.environment.end());
    if (auto* process = std::get_if<start_process>(&call.what))
      process->environment = sender.environment;
    callers_[last_id_] = {from, call.id, is_direct(call.what)};
    input_.requests.push_back({last_id_, std::move(call.what)});
  }

  void send_reply(request_id local_id, sandbox_reply reply) {
    const auto caller = callers_.extract(local_id);
    if (!caller)
      return;
    const auto [from, id, takes_errno] = caller.mapped();
    // A client of the first revision cannot read one.
    if (!reply && !takes_errno)
      reply.error().number = 0;
    auto& to = clients_.at(from);
    to.open_calls.erase(id);
    wire::append_reply(to.unsent, id, std::move(reply));
  }

  static void send(client& to, wire::response message) {
    wire::append_frame(to.unsent, std::move(message));
  }

  void drop(std::uint64_t which, const std::string& why) {
    const auto gone = clients_.extract(which);
    for (const auto& open : gone.mapped().open_calls) {
      callers_.erase(open.second);
      input_.requests.push_back({open.second, client_cancel{}});
    }
    if (out_)
      wire::append_frame(out_->pending(), wire::proxy_frame{which, why, true});
  }

  void drop_silent_clients() {
    liveness_timer_->start(liveness_interval);
    for (auto next = clients_.begin(); next != clients_.end();)
      if (const auto each = next++;
          ++each->second.silent_intervals > most_silent_intervals)
        drop(each->first, "the server heard nothing from it for 30 s");
    flush();
  }

  void on_exit() {
    exit_.reset();
    input_.ending = fail("its courier, which listens for clients, has died");
    flush();
  }

  void flush() {
    auto input = std::exchange(input_, {});
    if (notify_ && (input.ending || !input.requests.empty()))
      notify_(std::make_shared<client_input>(std::move(input)));
    if (!out_)
      return;
    for (auto& [which, each] : clients_) {
      for (std::size_t at = 0; at < each.unsent.size();
           at += largest_proxy_frame)
        wire::append_frame(
            out_->pending(),
            wire::proxy_frame{which,
                              each.unsent.substr(at, largest_proxy_frame)});
      each.unsent = std::string{};
    }
    out_->flush();
  }

  listening_proxy proxy_;
  std::function<void()> on_open_;
  listener notify_;
  wire::frame_reader<wire::proxy_frame> frames_;
  std::map<std::uint64_t, client> clients_;
  std::unordered_map<request_id, std::tuple<std::uint64_t, request_id, bool>>
      callers_;
  request_id last_id_ = 0;
  client_input input_;
  io::mpsc_queue<std::pair<request_id, sandbox_reply>> answers_;
  std::optional<io::pipe_writer> out_;
  std::optional<io::pipe_reader> in_;
  std::optional<io::exit_watcher> exit_;
  std::optional<io::timer> liveness_timer_;
  /// The loop is last so that it is destroyed first: its end waits for the
  /// proxy's.
  io::event_loop loop_;
};

} // namespace

std::shared_ptr<sandbox_clients> clients_of(listening_proxy proxy,
                                            std::function<void()> on_open) {
  return std::make_shared<attached_clients>(std::move(proxy),
                                            std::move(on_open));
}

} // namespace troupe::core
