// Tenki's sessions, over gRPC.

#include "messages/text/text.hpp"
#include "providers/io/libcurl.hpp"
#include "providers/sandboxes/hosted/allow_list.hpp"
#include "providers/sandboxes/hosted/grpc.hpp"
#include "providers/sandboxes/hosted/profile_traits.hpp"
#include "providers/sandboxes/hosted/profiles.hpp"
#include "providers/sandboxes/hosted/token_cache.hpp"
#include "providers/sandboxes/hosted/urls.hpp"

namespace troupe::core::hosted {
namespace {

constexpr const char* tenki_home = "/home/tenki";
constexpr std::size_t largest_run_output = std::size_t{16} << 20;

enum class session_state : std::uint8_t {
  creating = 1,
  running = 3,
  terminating = 5,
  terminated = 6,
};

bool is_in(const proto_fields& session, session_state state) {
  return session.number(/*state*/ 2) == static_cast<int>(state);
}

std::string tenki_key(const environment& variables) {
  return std::string{
      trim(variables.first_of({"TENKI_AUTH_TOKEN", "TENKI_API_KEY"}))};
}

client tenki_api(const vendor_context& context) {
  const auto named =
      context.variables.first_of({"TENKI_API_ENDPOINT", "TENKI_API_URL"});
  auto api =
      context.api(grpc_origin(named.empty() ? "api.tenki.cloud" : named) +
                      "/tenki.sandbox.v1.SandboxService",
                  {"authorization: Bearer " + tenki_key(context.variables)});
  api.judge = grpc_error;
  return api;
}

proto duration_of(std::int64_t seconds) {
  return proto{}.number(/*seconds*/ 1, static_cast<std::uint64_t>(seconds));
}

/// The service's time. Deadlines go by that, and the host's clock may be wrong.
std::time_t time_at_service(const reply& got) {
  const auto told = curl_getdate(got.header("date").c_str(), nullptr);
  return told > 0 ? told : std::time(nullptr);
}

/// Runs `$0` in a session of its own, so that a cut stream cannot kill it
/// halfway. The end of the stream may be lost (see `stays_open`), so both
/// outputs end in the mark `$1`, and the stream stays open until the host has
/// read the mark.
constexpr const char* run_and_mark_the_end =
    R"(setsid sh -c "$0" & wait $!; printf %03d%s $? "$1" >&2; )"
    R"(printf %s "$1"; exec sleep 2)";

/// Follows the frames of one `Run`.
struct tenki_run {
  bool take(const proto_fields& frame) {
    has_started = has_started || frame.has(/*started*/ 1);
    done.out += frame.text(/*stdout*/ 2);
    done.err += frame.text(/*stderr*/ 3);
    exit = frame.part(/*exit*/ 4);
    return !exit && !is_marked() &&
           done.out.size() + done.err.size() <= largest_run_output;
  }

  bool is_marked() const {
    return done.out.ends_with(mark) && done.err.ends_with(mark) &&
           done.err.size() >= status_digits + mark.size();
  }

  outcome<execution> unmarked() {
    const auto status_at = done.err.size() - mark.size() - status_digits;
    const auto status = to_number(done.err.substr(status_at, status_digits));
    if (!status || *status < 0 || *status > 255)
      return api_failure(api_error_kind::unsure,
                         "the command's exit code is garbled");
    done.status = static_cast<int>(*status);
    done.err.resize(status_at);
    done.out.resize(done.out.size() - mark.size());
    return std::move(done);
  }

  outcome<execution> conclude(const outcome<reply>& got) {
    if (is_marked())
      return unmarked();
    if (!got && (!has_started || met(got, api_error_kind::stopped)))
      return api_failure(got.error());
    if (!exit)
      return api_failure(api_error_kind::unsure,
                         got ? "it did not say how the command ended"
                             : got.error().words);
    const auto reason = excerpt(exit.text(/*reason*/ 5), 400);
    if (reason.starts_with("session_terminated"))
      return api_failure(api_error_kind::gone, reason);
    if (!has_started)
      return api_failure(reason.starts_with("first_frame_timeout")
                             ? api_error_kind::unreached
                             : api_error_kind::refused,
                         "the command did not start: " + reason);
    // A signal leaves the code at zero, and so absent.
    if (!exit.text(/*signal*/ 2).empty() || exit.number(/*timed_out*/ 3) != 0)
      return api_failure(api_error_kind::unsure, "the call was killed");
    done.status = static_cast<int>(exit.number(/*exit_code*/ 1));
    return std::move(done);
  }

  static constexpr std::size_t status_digits = 3;

  std::string mark;
  bool has_started = false;
  execution done;
  proto_fields exit;
};

class tenki_vendor final : public vendor {
public:
  explicit tenki_vendor(const vendor_context& context)
      : context_(context), api_(tenki_api(context)) {}

  outcome<std::string> create(const create_request& wanted) override {
    const auto& settings = wanted.settings;
    const allow_list list{settings};
    auto request =
        proto{}
            .text(/*owner_id*/ 1, "self")
            .text(/*owner_type*/ 2, "SERVICE")
            .number(/*allow_inbound*/ 3, 0)
            .number(/*allow_outbound*/ 4,
                    settings.network == false && list.empty() ? 0 : 1)
            .part(/*max_duration*/ 5, duration_of(wanted.life.count()))
            .text(/*name*/ 13, wanted.label)
            .text(/*tags*/ 22, wanted.owner)
            .text(22, wanted.label);
    proto egress;
    for (const auto& name : list.names)
      egress.text(/*allow_domains*/ 1, name);
    for (const auto& range : list.ranges)
      egress.text(/*allow_cidrs*/ 2, range);
    if (!list.empty())
      request.part(/*egress*/ 33, egress);
    if (settings.cpu)
      request.number(/*cpu_cores*/ 6, static_cast<unsigned>(*settings.cpu));
    if (settings.memory_mb)
      request.number(/*memory_mb*/ 7, *settings.memory_mb);
    if (settings.image)
      request.text(/*registry_ref*/ 18, *settings.image);
    return grpc_call(api_, "CreateSession", request)
        .and_then([](const proto_fields& answer) -> outcome<std::string> {
          auto id = answer.part(/*session*/ 1).text(/*id*/ 1);
          if (id.empty())
            return api_failure(api_error_kind::unsure,
                               "its reply names no session");
          return id;
        });
  }

  outcome<bool> attach(const std::string& id) override {
    id_ = id;
    const auto found = get_status();
    if (!found)
      return api_failure(found.error());
    if (!found->is_running)
      return false;
    // The edge learns of a session a little after it has started.
    const auto probe = stat_home();
    if (!probe && !met(probe, api_error_kind::unreached))
      return api_failure(probe.error());
    return probe.has_value();
  }

  outcome<execution> run(const std::string& script) override {
    const auto mark = "@ end of " + id_;
    const auto start = base_request()
                           .text(/*cmd*/ 2, "sh")
                           .text(2, "-c")
                           .text(2, run_and_mark_the_end)
                           .text(2, script)
                           .text(2, mark)
                           .number(/*timeout_ms*/ 7, 60'000);
    const auto message =
        proto{}.part(/*frame*/ 1, proto{}.part(/*start*/ 1, start));
    bool has_started = false;
    auto done = data_plane_.use([&](const client& api) {
      auto request = grpc_request(api, "Run", message);
      // The request stays open, as in Tenki's SDKs: a process dies with its
      // stream, and closing the host's half may count as that.
      request.stays_open = true;
      request.idle_limit = std::chrono::seconds{45};
      request.first_limit =
          std::chrono::seconds{3 << std::min(4, silences_.load())};
      tenki_run frames{.mark = mark};
      const auto got =
          grpc_stream(api, std::move(request), [&](const proto_fields& next) {
            return frames.take(next.part(/*frame*/ 1));
          });
      has_started = frames.has_started;
      return frames.conclude(got);
    });
    if (has_started) {
      silences_ = 0;
    } else if (met(done, api_error_kind::unsure)) {
      // A refusal may have been lost. If the credential was refused, this call
      // is refused too, and gets a new credential.
      ++silences_;
      std::ignore = stat_home();
    }
    return done;
  }

  outcome<void> upload(const std::string& path,
                       const std::string& text) override {
    const auto file =
        base_request().text(/*path*/ 2, path).text(/*content*/ 3, text);
    return on_files("WriteFile", file).map([](const proto_fields&) {});
  }

  /// `ExtendSession` adds to the deadline, so only what is missing is asked
  /// for.
  outcome<void> renew(std::chrono::seconds life) override {
    return get_status().and_then(
        [&](const session_status& found) -> outcome<void> {
          const auto missing =
              life.count() - found.seconds_left.value_or(life.count());
          if (missing <= 0)
            return {};
          return grpc_call(api_, "ExtendSession",
                           base_request().part(/*additional_duration*/ 2,
                                               duration_of(missing)))
              .map([](const proto_fields&) {});
        });
  }

  outcome<page> list(const std::string& owner,
                     const std::string& cursor) override {
    return grpc_call(api_, "ListWorkspaceSandboxes",
                     proto{}
                         .number(/*page_size*/ 2, 100)
                         .text(/*page_token*/ 3, cursor)
                         .text(/*tags*/ 6, owner))
        .map([](const proto_fields& answer) {
          page found{.next = answer.text(/*next_page_token*/ 2)};
          for (const auto& each : answer.parts(/*sessions*/ 1))
            if (!is_in(each, session_state::terminating) &&
                !is_in(each, session_state::terminated))
              found.sandboxes.push_back(
                  {each.text(/*id*/ 1), each.text(/*name*/ 15)});
          return found;
        });
  }

  outcome<void> remove(const std::string& id) override {
    return grpc_call(api_, "TerminateSession",
                     proto{}.text(/*session_id*/ 1, id))
        .map([](const proto_fields&) {});
  }

private:
  struct session_status {
    bool is_running = false; ///< Otherwise the session is starting.
    std::optional<std::int64_t> seconds_left;
  };

  proto base_request() const { return proto{}.text(/*session_id*/ 1, id_); }

  /// A paused session counts as gone, since its expiry may have paused it.
  outcome<session_status> get_status() const {
    proto_fields session;
    const auto got =
        grpc_stream(api_, grpc_request(api_, "GetSession", base_request()),
                    [&](const proto_fields& answer) {
                      session = answer.part(/*session*/ 1);
                      return true;
                    });
    if (!got)
      return api_failure(got.error());
    if (!session)
      return api_failure(api_error_kind::unsure, "its reply holds no session");
    session_status found{is_in(session, session_state::running)};
    if (!found.is_running && !is_in(session, session_state::creating)) {
      const auto said = excerpt(session.text(/*terminal_error*/ 34), 400);
      return api_failure(api_error_kind::gone,
                         said.empty() ? "it no longer runs" : said);
    }
    if (const auto deadline = session.part(/*timeout_at*/ 8))
      found.seconds_left =
          std::clamp<std::int64_t>(deadline.number(/*seconds*/ 1), 0,
                                   INT64_C(1) << 40) -
          time_at_service(*got);
    return found;
  }

  outcome<client> find_data_plane() const {
    const auto granted =
        grpc_call(api_, "CreateSessionCredential", base_request());
    if (!granted)
      return api_failure(granted.error());
    const auto endpoint = granted->text(/*data_plane_endpoint*/ 2);
    if (granted->number(/*route_status*/ 3) == /*FAILED*/ 3)
      return api_failure(api_error_kind::refused,
                         "it found no route to the session");
    if (endpoint.empty())
      return api_failure(api_error_kind::unreached,
                         "the session has no address yet");
    const auto origin = grpc_origin(endpoint);
    if (!may_carry_keys(origin, api_.address))
      return api_failure(api_error_kind::refused,
                         "the session is not reached over TLS");
    return header_with("x-tenki-session-cert: ",
                       granted->part(/*credential*/ 1).text(1))
        .map([&](const std::string& header) {
          auto api = context_.api(
              origin + "/tenki.sandbox.v1.SandboxSessionDataPlaneService",
              {header});
          api.judge = grpc_error;
          return api;
        });
  }

  outcome<proto_fields> on_files(std::string_view method,
                                 const proto& request) {
    return data_plane_.use([&](const client& api) {
      return grpc_call(api, method, proto{}.part(/*request*/ 1, request));
    });
  }

  outcome<proto_fields> stat_home() {
    return on_files("Stat", base_request().text(/*path*/ 2, tenki_home));
  }

  vendor_context context_;
  client api_;
  std::string id_;
  /// How many runs in a row never began. Each doubles the wait, for a slow
  /// link.
  std::atomic<int> silences_ = 0;
  token_cache data_plane_{[this] { return find_data_plane(); }};
};

std::vector<objection> tenki_objections(const sandbox_settings& settings) {
  std::vector<objection> all;
  allow_list{settings}.object_to_ports(all);
  if (const auto cores = settings.cpu.value_or(1);
      !is_whole(cores) || cores > 128)
    all.push_back({"cpu", "Tenki gives a whole number of cores, up to 128"});
  if (const auto size = settings.memory_mb.value_or(128);
      size % 2 != 0 || size < 128 || size > 524'288)
    all.push_back(
        {"memory_mb", "Tenki gives an even number from 128 to 524288"});
  if (settings.pull == true)
    all.push_back({"pull", "Tenki runs only its own images: remove it"});
  return all;
}

} // namespace

profile tenki_profile() {
  return {
      .traits = {.name = "tenki",
                 .place = "a virtual machine hosted by Tenki",
                 .protection = protection_by("Tenki"),
                 .keys = image_keys_and({"network"}),
                 .abilities = {ability::lists_hosts},
                 .stock_image = "that is Tenki's default",
                 .objections = tenki_objections},
      .title = "Tenki",
      .credentials = {{"TENKI_AUTH_TOKEN", "TENKI_API_KEY"}},
      .addresses = {"TENKI_API_ENDPOINT", "TENKI_API_URL"},
      .open =
          [](const vendor_context& context) {
            return std::make_unique<tenki_vendor>(context);
          },
      .spool = tenki_home, // Tenki's file calls reach no other folder.
      .uploads = true,
      .shortest_life = std::chrono::seconds{10}, // Renewal is good to a second.
      .creations = {5, 10},
      .requests = {20, 40},
  };
}

} // namespace troupe::core::hosted
