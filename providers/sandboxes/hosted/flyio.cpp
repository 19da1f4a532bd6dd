// Fly.io Machines. The service has no expiry, so a machine's main process is a
// countdown, and the machine is destroyed when that ends.

#include <fmt/format.h>

#include "messages/text/text.hpp"
#include "providers/sandboxes/hosted/profile_traits.hpp"
#include "providers/sandboxes/hosted/profiles.hpp"
#include "providers/sandboxes/hosted/reply_fields.hpp"
#include "providers/sandboxes/hosted/request_fields.hpp"
#include "providers/sandboxes/hosted/urls.hpp"
#include "providers/sandboxes/shell_adapter/shell_calls.hpp"

namespace troupe::core::hosted {
namespace {

constexpr const char* countdown_file = "/tmp/.troupe-life";

/// A machine's life is capped, since a command can reset the countdown too.
constexpr std::chrono::seconds longest_machine_life = std::chrono::hours{24};

/// This is also the least memory for each CPU.
constexpr std::uint64_t memory_step_mb = 256;
constexpr std::uint64_t most_mb_for_each_cpu = 2048;
constexpr std::array<std::uint64_t, 5> shared_cpu_counts{1, 2, 4, 6, 8};

/// The smallest machine that fits the settings, or null if none does.
value machine_size(const sandbox_settings& settings) {
  for (const auto cpus : shared_cpu_counts) {
    const auto memory = settings.memory_mb.value_or(1024 * cpus);
    if (settings.cpu.value_or(cpus) == static_cast<double>(cpus) &&
        memory % memory_step_mb == 0 && memory >= cpus * memory_step_mb &&
        memory <= cpus * most_mb_for_each_cpu)
      return {{"cpu_kind", "shared"}, {"cpus", cpus}, {"memory_mb", memory}};
  }
  return {};
}

/// flyctl prints a token with its scheme, or without.
std::string fly_authorization(std::string_view token) {
  token = trim(token);
  token.remove_prefix(token.find(' ') + 1);
  return fmt::format("Authorization: {} {}",
                     token.starts_with("fm1") || token.starts_with("fm2_")
                         ? "FlyV1"
                         : "Bearer",
                     token);
}

api_error fly_error(const reply& refusal) {
  auto why = error_in(refusal);
  if (refusal.status / 100 != 4 || refusal.status == 429)
    return why;
  if (mentions(why, {"machine limit", "quota", "payment", "billing"}))
    why.is = api_error_kind::spent_quota;
  else if (mentions(why, {"already"}))
    why.is = api_error_kind::duplicate;
  return why;
}

/// An id is `APP/machines/MACHINE`, the end of the machine's path.
class flyio final : public vendor {
public:
  explicit flyio(const vendor_context& context)
      : context_(context),
        api_(context.api(
            context.variable({"FLY_FLAPS_BASE_URL"},
                             "https://api.machines.dev"),
            {fly_authorization(context.variable({"FLY_API_TOKEN"}))})) {
    api_.address += "/v1/apps";
    api_.judge = fly_error;
  }

  outcome<void> prepare(const create_request& wanted) override {
    const auto app = app_of(wanted.owner);
    auto found = api_.tell("GET", "/" + app);
    if (!met(found, api_error_kind::gone))
      return found;
    // Without a network of its own, the app would reach the organisation's
    // other apps.
    auto made =
        api_.tell("POST", "",
                  {{"name", app},
                   {"org_slug", context_.variable({"FLY_ORG"}, "personal")},
                   {"network", app}});
    // Another sandbox may have made the app meanwhile.
    return made || !api_.tell("GET", "/" + app) ? made : outcome<void>{};
  }

  outcome<std::string> create(const create_request& wanted) override {
    const auto countdown =
        "trap '' TERM; " +
        by_shell::countdown(countdown_file, wanted.life,
                            fmt::format("[ $((age += 1)) -le {} ]",
                                        longest_machine_life.count()));
    value body{
        {"name", wanted.label},
        {"config",
         {{"image", wanted.settings.image.value_or(std::string{default_image})},
          {"guest", machine_size(wanted.settings)},
          {"metadata", tags_of(wanted)},
          {"init", {{"exec", value::array({"/bin/sh", "-c", countdown})}}},
          {"auto_destroy", true},
          {"restart", {{"policy", "no"}}}}}};
    if (const auto region = context_.variable({"FLY_REGION"}); !region.empty())
      body["region"] = region;
    const auto machines = app_of(wanted.owner) + "/machines";
    return api_.fetch_once(api_.request("POST", "/" + machines, body))
        .map([&](const reply& made) { return id_of(machines, made.json()); });
  }

  outcome<bool> attach(const std::string& id) override {
    id_ = id;
    return api_.call("GET", "/" + id)
        .and_then([](const value& machine) -> outcome<bool> {
          const std::string state{text_field(machine, "state")};
          if (state == "failed")
            return api_failure(api_error_kind::refused,
                               "the machine failed to start");
          if (state.starts_with("destroy") || state.starts_with("stop"))
            return api_failure(api_error_kind::gone, "the machine is " + state);
          return state == "started";
        });
  }

  outcome<execution> run(const std::string& script) override {
    return api_
        .fetch_once(
            api_.request("POST", "/" + id_ + "/exec",
                         {{"command", value::array({"/bin/sh", "-c", script})},
                          {"timeout", 25}}))
        .map([](const reply& got) {
          const auto done = got.json();
          return execution{status_field(done, "exit_code"),
                           std::string{text_field(done, "stdout")},
                           std::string{text_field(done, "stderr")}};
        });
  }

  outcome<page> list(const std::string& owner, const std::string&) override {
    const auto machines = app_of(owner) + "/machines";
    const auto got = api_.call(
        "GET", fmt::format("/{}?metadata.{}={}", machines, owner_tag, owner));
    if (met(got, api_error_kind::gone)) // The app has not been made.
      return page{};
    return got.and_then([&](const value& all) {
      return page_of(all, "", [&](const value& each) {
        return text_field(each, "state").starts_with("destroy")
                   ? listed{}
                   : listed{id_of(machines, each),
                            std::string{text_field(each, "name")}};
      });
    });
  }

  outcome<void> remove(const std::string& id) override {
    return api_.tell("DELETE", "/" + id + "?force=true");
  }

private:
  /// `FLY_APP` is not used, since the machines would get that app's secrets.
  std::string app_of(const std::string& owner) const {
    return url_encoded(context_.variable({"TROUPE_FLY_APP"}, owner));
  }

  static std::string id_of(const std::string& machines, const value& machine) {
    const auto id = text_field(machine, "id");
    return id.empty() ? "" : machines + "/" + url_encoded(id);
  }

  vendor_context context_;
  client api_;
  std::string id_;
};

std::vector<objection> fly_objections(const sandbox_settings& settings) {
  if (machine_size({.cpu = settings.cpu}).is_null())
    return {{"cpu", "give 1, 2, 4, 6 or 8"}};
  if (machine_size(settings).is_null())
    return {{"memory_mb", "give a multiple of 256, from 256 to 2048 for each "
                          "of at most 8 CPUs"}};
  return {};
}

} // namespace

profile flyio_profile() {
  return {
      .traits = {.name = "flyio",
                 .place = "a virtual machine hosted by Fly.io",
                 .protection = protection_by("Fly.io"),
                 .keys = image_keys_and({}),
                 .objections = fly_objections},
      .title = "Fly.io",
      .credentials = {{"FLY_API_TOKEN"}},
      .addresses = {"FLY_FLAPS_BASE_URL", "TROUPE_FLY_APP"},
      .open =
          [](const vendor_context& context) {
            return std::make_unique<flyio>(context);
          },
      .renewal =
          [](std::chrono::seconds life) {
            return by_shell::reset_countdown(countdown_file, life);
          },
      .longest_life = longest_machine_life,
      // The service allows bursts of 3. One is kept spare for uneven delays,
      // and for the call that makes the workspace.
      .creations = {1, 2},
      .requests = {4, 2},
      .commands = {1, 2},
  };
}

} // namespace troupe::core::hosted
