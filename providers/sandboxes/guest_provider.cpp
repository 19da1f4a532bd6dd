#include "providers/sandboxes/guest_provider.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "messages/text/line_splitter.hpp"
#include "messages/text/text.hpp"
#include "providers/io/child.hpp"
#include "providers/io/guest_image.hpp"
#include "providers/network/egress_proxy.hpp"
#include "providers/sandboxes/command_environment.hpp"
#include "providers/sandboxes/forced_removal.hpp"
#include "providers/sandboxes/guarded.hpp"
#include "providers/sandboxes/guest_link.hpp"
#include "providers/sandboxes/held_lease.hpp"
#include "providers/sandboxes/link_listener.hpp"
#include "providers/sandboxes/refusal_notes.hpp"
#include "providers/sandboxes/watchdog_process.hpp"

namespace troupe::core {
namespace {

constexpr int silent_beats_while_serving = 6;

constexpr int silent_beats_while_starting = 24;

/// This limit is far higher, since one layer of an image can take minutes to
/// pull.
constexpr int silent_beats_while_fetching = 180;

/// The rest of the line that a launcher printed after `label`, if any.
std::string reported(std::string_view printed, std::string_view label) {
  for (const auto line : nonblank_lines(printed))
    if (line.starts_with(label))
      return excerpt(line.substr(label.size()), 500);
  return {};
}

/// One guest and its watchdog. The three overrides may be called on any thread;
/// the rest runs on the I/O thread.
class guest_session final : public sandbox_session,
                            public std::enable_shared_from_this<guest_session> {
public:
  guest_session(io::event_loop& loop, sandbox_spec spec, launch_plan plan,
                sandbox_provider::listener notify,
                std::chrono::milliseconds heartbeat)
      : loop_(loop), spec_(std::move(spec)), plan_(std::move(plan)),
        notify_(std::move(notify)), beat_(heartbeat) {}

  void submit(request_id id, sandbox_call call) override {
    enqueue(wire::call{id, std::move(call)});
  }

  void cancel(request_id id) override { enqueue(wire::cancel{id}); }

  void release() override {
    loop_.post([self = shared_from_this()] {
      self->releasing_ = true;
      // The look for a warning needs the sandbox, and ends by hanging up.
      if (!self->is_looking_)
        self->hang_up();
      self->report_if_gone();
    });
  }

  void start(start_queue::turn turn) {
    if (releasing_)
      return;
    turn_ = std::move(turn);
    fill_in_lease();
    if (spec_.overlay)
      plan_.description += ", on an overlay";
    plan_.keeps_an_empty_workspace = spec_.resumable;
    if (spec_.disposable)
      plan_.watchdog_config.if_orphaned =
          spec_.ancestor_folder.empty() ? spec_.folder : spec_.ancestor_folder;
    auto watchdog =
        spec_.leases.empty()
            ? start_watchdog(plan_)
            : start_watchdog(plan_, {spec_.leases, spec_.name}, terms_);
    if (!watchdog)
      return give_up(watchdog.error().message);
    alive_ = shared_from_this();
    if (watchdog->lease)
      lease_.emplace(loop_, std::move(watchdog->lease), [this] {
        if (notify_)
          notify_(sandbox_stop_requested{});
      });
    parent_pipe_.emplace(loop_, std::move(watchdog->parent_pipe));
    if (plan_.link_folder)
      link_listener_.emplace(
          loop_, *plan_.link_folder,
          [this](descriptor link) { move_to(std::move(link)); });
    send_to_watchdog(plan_.watchdog_config);
    if (plan_.proxy_host)
      ::fcntl(watchdog->requests.get(), F_SETPIPE_SZ, 256 * 1024);
    requests_.emplace(loop_, std::move(watchdog->requests));
    if (plan_.sends_the_guest) {
      requests_->pending() = guest_image();
      requests_->flush();
    }
    responses_.emplace(loop_, std::move(watchdog->responses),
                       [this](auto bytes) { on_response(bytes); });
    stderr_.emplace(loop_, std::move(watchdog->stderr_pipe),
                    [this](auto bytes) { on_stderr(bytes); });
    exit_.emplace(loop_, watchdog->id, [this](auto code) { on_exit(code); });
    heartbeat_.emplace(loop_, [this] { on_heartbeat(); }).start(beat_);
  }

private:
  /// Takes the guest's socket in place of its standard streams.
  void move_to(descriptor link) {
    auto copy = duplicate(link);
    unused_requests_ = duplicate(requests_->file());
    if (!copy || !unused_requests_)
      return give_up("the sandbox did not start: " + reason());
    link_listener_.reset();
    requests_.emplace(loop_, std::move(copy));
    socket_responses_.emplace(loop_, std::move(link),
                              [this](auto bytes) { on_response(bytes); });
  }

  void fill_in_lease() {
    const auto& watchdog_config = plan_.watchdog_config;
    terms_.remove = watchdog_config.remove;
    terms_.environment = plan_.engine_variables;
    if (!watchdog_config.scratch.empty())
      terms_.leftovers.push_back(watchdog_config.scratch);
    if (plan_.guest_copy)
      terms_.leftovers.push_back(*plan_.guest_copy);
    if (plan_.link_folder)
      terms_.leftovers.push_back(*plan_.link_folder);
    if (watchdog_config.start.empty())
      plan_.environment[sandbox_variable] = spec_.name;
  }

  network_policy usual_policy() const {
    return {.hosts = spec_.settings.allowed_hosts};
  }

  void start_proxy(const environment& host, io::pipe_writer& to_guest) {
    proxy_.emplace(
        loop_, host, usual_policy(),
        // The relay has buffers of its own, in which a download could queue.
        plan_.link_folder && !socket_responses_
            ? wire::tunnel_end::narrow_window
            : wire::tunnel_end::window,
        egress_proxy::hooks{
            .send =
                [&to_guest](wire::tunnel_frame frame) {
                  wire::append_frame(to_guest.pending(),
                                     wire::request{std::move(frame)});
                  to_guest.flush();
                },
            .has_room = [&to_guest] { return to_guest.pending().empty(); },
            .on_refusal =
                [this](const connection_refused& refusal) {
                  if (refusals_.add(refusal))
                    notify_(refusal);
                }});
    // The proxy may itself be sending, and must not be entered again.
    to_guest.on_drained = [this] {
      loop_.post([self = shared_from_this()] {
        if (self->proxy_)
          self->proxy_->on_room();
      });
    };
  }

  /// Returns false if the call is the guest's to answer.
  bool take_network_call(wire::call& call) {
    const auto* on_host = std::get_if<host_call>(&call.what);
    const auto* choice =
        on_host ? std::get_if<choose_network>(on_host) : nullptr;
    const auto& for_setup = spec_.settings.setup_network;
    if (choice != nullptr)
      is_in_setup_ = choice->for_setup;
    if (proxy_ && for_setup && choice != nullptr)
      proxy_->replace_policy(is_in_setup_ ? *for_setup : usual_policy());
    if (auto* command = std::get_if<run_command>(&call.what);
        proxy_ && for_setup && is_in_setup_ && command != nullptr)
      std::ranges::copy(proxy_variables(*for_setup),
                        std::back_inserter(command->environment));
    if (choice != nullptr)
      notify_(calls_answered{{{call.id, listing{}}}});
    else if (proxy_)
      refusals_.on_sent(call.id, call.what);
    return choice != nullptr;
  }

  void drop_lease() const {
    if (!spec_.leases.empty())
      lease_files{spec_.leases, spec_.name}.remove();
  }

  /// Pings the guest, so that its ttl does not run out while a model thinks.
  void send_keepalive() {
    enqueue(wire::ping{});
    keepalive_->start(spec_.settings.ttl / 4);
  }

  /// Calls that pile up while the loop is busy leave in one write.
  void enqueue(wire::request request) {
    if (outbox_.push(std::move(request)))
      loop_.post([self = shared_from_this()] { self->send_requests(); });
  }

  void send_requests() {
    outbox_.drain([this](wire::request& request) {
      auto* call = std::get_if<wire::call>(&request);
      if (requests_ && !(call != nullptr && take_network_call(*call)))
        link_.send(std::move(request), requests_->pending());
    });
    if (requests_)
      requests_->flush();
    pass_on_answers();
  }

  void send_to_watchdog(wire::watchdog_message message) {
    wire::append_frame(parent_pipe_->pending(), std::move(message));
    parent_pipe_->flush();
  }

  void on_response(std::string_view bytes) {
    if (!requests_ || bytes.empty())
      return;
    silent_beats_ = 0;
    const bool was_serving = serving();
    const bool proper = link_.receive(bytes);
    if (!was_serving && serving()) {
      send_to_watchdog(wire::serving{});
      turn_.reset();
      link_listener_.reset();
      if (plan_.proxy_host)
        start_proxy(*plan_.proxy_host, *requests_);
      stderr_->drain();
      const auto image_id = reported(printed_, image_id_line);
      warning_ = reported(printed_, warning_line);
      printed_.clear();
      // `configure` waits for the greeting, since the program that reads the
      // guest's executable from the stream may read past its end.
      const auto& settings = spec_.settings;
      auto variables = proxy_ && !settings.allowed_hosts.empty()
                           ? proxy_variables(usual_policy())
                           : std::vector<std::string>{};
      std::ranges::move(command_environment(settings),
                        std::back_inserter(variables));
      enqueue(wire::configure{std::move(variables),
                              !settings.pip.empty() || !settings.npm.empty(),
                              static_cast<std::uint64_t>(settings.ttl.count()),
                              proxy_.has_value()});
      keepalive_.emplace(loop_, [this] { send_keepalive(); })
          .start(settings.ttl / 4);
      notify_(sandbox_ready{plan_.description, image_id});
      if (plan_.find_warning)
        look_for_a_warning();
    }
    for (auto& frame : link_.take_tunnel_frames())
      if (proxy_)
        proxy_->take(std::move(frame));
    pass_on_answers();
    if (!proper)
      give_up("the sandbox sent something that is not an answer");
  }

  void look_for_a_warning() {
    is_looking_ = true;
    loop_.run_apart([this, self = shared_from_this()]() mutable {
      auto found = guarded([this]() -> result<std::string> {
                     return plan_.find_warning();
                   }).value_or("");
      loop_.post([this, self = std::move(self), found = std::move(found)] {
        is_looking_ = false;
        warning_ = found;
        if (releasing_)
          hang_up();
        report_if_gone();
      });
    });
  }

  void pass_on_answers() {
    auto answers = link_.take_answers();
    if (proxy_)
      for (auto& [id, reply] : answers.replies)
        refusals_.on_answered(id, reply);
    if (!answers.replies.empty())
      notify_(std::move(answers));
  }

  void on_stderr(std::string_view bytes) {
    if (printed_.size() < 64 * 1024)
      printed_ += bytes;
    if (serving() || !requests_)
      return;
    silent_beats_ = 0;
    start_up_lines_.feed(bytes);
  }

  void on_start_up_line(std::string_view whole) {
    for (const auto line : nonblank_lines(whole))
      if (plan_.is_progress && plan_.is_progress(line))
        notify_(sandbox_progress{excerpt(line)});
  }

  void on_heartbeat() {
    heartbeat_->start(beat_);
    // A start that waits for a pull or for a node holds up no other.
    turn_.reset();
    if (serving() && !link_.awaits_answers() && !plan_.over_a_network)
      return;
    ++silent_beats_;
    if (serving() && silent_beats_ > silent_beats_while_serving)
      return give_up("the sandbox has stopped answering");
    if (serving())
      return enqueue(wire::ping{});
    if (silent_beats_ > (printed_.empty() ? silent_beats_while_starting
                                          : silent_beats_while_fetching))
      return give_up(fmt::format("the sandbox ({}) does not start: check that "
                                 "what hosts it is up and answering",
                                 plan_.description));
    if (silent_beats_ == 1 && printed_.empty())
      notify_(sandbox_progress{"still waiting for " + plan_.description});
  }

  void on_exit(std::optional<int> code) {
    const auto self = std::move(alive_);
    responses_->drain();
    if (socket_responses_)
      socket_responses_->drain();
    stderr_->drain();
    socket_responses_.reset();
    responses_.reset();
    stderr_.reset();
    exit_.reset();
    unconfirmed_ = code.value_or(0) != 0;
    if (requests_)
      give_up(why_it_ended());
    if (unconfirmed_ && code != wire::exit_unconfirmed)
      return clean_up_for_the_watchdog(self);
    lease_.reset();
    report_if_gone();
  }

  /// Does the cleanup of a watchdog that someone has killed.
  void clean_up_for_the_watchdog(std::shared_ptr<guest_session> self) {
    alive_ = self;
    loop_.run_apart([this, self = std::move(self)] {
      const bool gone =
          guarded([this] {
            return remove_by_force(terms_, environment{plan_.environment})
                .map([this] { drop_lease(); });
          }).has_value();
      loop_.post([this, self, gone] {
        alive_.reset();
        lease_.reset();
        unconfirmed_ = !gone;
        report_if_gone();
      });
    });
  }

  std::string why_it_ended() const {
    if (!serving() && plan_.explain)
      if (auto sentence = plan_.explain(printed_); !sentence.empty())
        return sentence;
    const auto lines = nonblank_lines(printed_);
    if (serving() && lines.empty() && spec_.settings.memory_mb)
      return "the sandbox died during the run, perhaps for want of more "
             "memory_mb";
    return fmt::format("the sandbox {}{}{}",
                       serving() ? "died during the run" : "did not start",
                       lines.empty() ? "" : ": ",
                       lines.empty() ? "" : excerpt(lines.back(), 500));
  }

  void give_up(std::string why) {
    hang_up();
    notify_(sandbox_failed{std::move(why)});
  }

  /// Closes the streams, which tells both the guest and its watchdog to end.
  void hang_up() {
    if (parent_pipe_)
      send_to_watchdog(wire::dismissed{});
    turn_.reset();
    proxy_.reset();
    link_listener_.reset();
    // The reader keeps the socket open, so closing this end would not show.
    if (socket_responses_ && requests_)
      ::shutdown(requests_->file().get(), SHUT_WR);
    requests_.reset();
    unused_requests_ = {};
    parent_pipe_.reset();
    heartbeat_.reset();
    keepalive_.reset();
  }

  void report_if_gone() {
    if (!releasing_ || alive_ || is_looking_ || !notify_)
      return;
    sandbox_released report;
    if (!warning_.empty())
      report.warnings.push_back(warning_);
    // A script would not survive being pasted.
    const auto by_hand =
        terms_.remove.empty() || terms_.remove.front() == "/bin/sh"
            ? ""
            : fmt::format("{}, or with: ", fmt::join(terms_.remove, " "));
    if (unconfirmed_)
      report.unconfirmed =
          fmt::format("sandbox {0} may still exist; reclaim it with: {1}"
                      "troupe stop {0}",
                      spec_.name, by_hand);
    if (std::error_code ignored;
        plan_.new_workspace && exists(*plan_.new_workspace, ignored)) {
      if (std::filesystem::is_empty(*plan_.new_workspace, ignored))
        report.unchanged = spec_.folder;
      else
        report.kept_files = plan_.new_workspace;
    } else if (plan_.new_workspace && plan_.keeps_an_empty_workspace &&
               serving()) {
      report.failure =
          fmt::format("its workspace, {}, was deleted during the run",
                      plan_.new_workspace->string());
    }
    std::exchange(notify_, nullptr)(std::move(report));
  }

  bool serving() const { return link_.greeted(); }

  io::event_loop& loop_;
  sandbox_spec spec_;
  launch_plan plan_;
  lease terms_ = lease_for(spec_, plan_.description);
  sandbox_provider::listener notify_;
  std::chrono::milliseconds beat_;
  io::mpsc_queue<wire::request> outbox_;
  guest_link link_;
  std::string printed_;
  line_splitter start_up_lines_{
      4096, [this](auto line) { on_start_up_line(line); }, [] {}};
  int silent_beats_ = 0;
  bool releasing_ = false;
  bool unconfirmed_ = false;
  bool is_looking_ = false;
  std::string warning_;
  start_queue::turn turn_;
  /// Keeps the session alive for as long as the watchdog runs.
  std::shared_ptr<guest_session> alive_;
  std::optional<io::pipe_writer> parent_pipe_;
  std::optional<io::pipe_writer> requests_;
  std::optional<egress_proxy> proxy_;
  refusal_notes refusals_;
  bool is_in_setup_ = false;
  std::optional<io::pipe_reader> responses_;
  std::optional<link_listener> link_listener_;
  std::optional<io::pipe_reader> socket_responses_;
  descriptor unused_requests_; ///< Closing it would end the container.
  std::optional<io::pipe_reader> stderr_;
  std::optional<io::exit_watcher> exit_;
  std::optional<io::timer> heartbeat_;
  std::optional<io::timer> keepalive_;
  std::optional<held_lease> lease_;
};

} // namespace

std::shared_ptr<sandbox_session> guest_provider::provision(sandbox_spec spec,
                                                           listener notify) {
  auto plan = plan_(spec);
  auto session = std::make_shared<guest_session>(
      loop_, std::move(spec), std::move(plan), std::move(notify), heartbeat_);
  loop_.post([session, starts = starts_, &loop = loop_] {
    starts->enter(loop, [session](start_queue::turn turn) {
      session->start(std::move(turn));
    });
  });
  return session;
}

} // namespace troupe::core
