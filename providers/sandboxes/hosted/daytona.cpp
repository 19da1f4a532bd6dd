// Daytona: REST to manage sandboxes, and to a proxy in front of each.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "messages/text/text.hpp"
#include "providers/sandboxes/hosted/allow_list.hpp"
#include "providers/sandboxes/hosted/profile_traits.hpp"
#include "providers/sandboxes/hosted/profiles.hpp"
#include "providers/sandboxes/hosted/reply_fields.hpp"
#include "providers/sandboxes/hosted/request_fields.hpp"
#include "providers/sandboxes/hosted/urls.hpp"

namespace troupe::core::hosted {
namespace {

using std::chrono::minutes;

constexpr std::uint64_t megabytes_in_a_gigabyte = 1024;

/// A sandbox's lifetime already runs while its image is built.
constexpr minutes least_life_with_a_build{15};

api_error daytona_error(const reply& refusal) {
  auto why = error_in(refusal);
  // The header's name ends in the name of the limit.
  for (const auto& [name, text] : refusal.headers)
    if (const auto seconds = to_number(text);
        seconds && name.starts_with("retry-after-"))
      why.retry_after = std::chrono::seconds{
          static_cast<int>(std::clamp(*seconds, 0.0, 86400.0))};
  if (refusal.status != 400 && refusal.status != 403)
    return why;
  if (mentions(why, {"quota", "limit exceeded", "credits", "suspended"}))
    why.is = api_error_kind::spent_quota;
  else if (mentions(why, {"in progress"}))
    why.is = api_error_kind::duplicate;
  return why;
}

bool is_destroyed(const value& sandbox) {
  return text_field(sandbox, "state").starts_with("destroy");
}

class daytona final : public vendor {
public:
  explicit daytona(const vendor_context& context)
      : context_(context),
        control_(context.api(
            context.variable({"DAYTONA_API_URL"}, "https://app.daytona.io/api"),
            {"Authorization: Bearer " +
             context.variable({"DAYTONA_API_KEY"})})) {
    control_.judge = daytona_error;
  }

  outcome<std::string> create(const create_request& wanted) override {
    const auto& settings = wanted.settings;
    const auto life =
        std::max(std::chrono::ceil<minutes>(wanted.life),
                 settings.image ? least_life_with_a_build : minutes{});
    // By default a sandbox would stop when idle, even during a command, and
    // then stay.
    value body{{"name", wanted.label},
               {"labels", tags_of(wanted)},
               {"ttlMinutes", life.count()},
               {"autoStopInterval", 0},
               {"autoDeleteInterval", 0}};
    if (const allow_list list{settings}; !list.names.empty())
      body["domainAllowList"] = fmt::to_string(fmt::join(list.names, ","));
    else if (!list.ranges.empty())
      body["networkAllowList"] = fmt::to_string(fmt::join(list.ranges, ","));
    else if (settings.network == false)
      body["networkBlockAll"] = true;
    if (settings.image)
      body["buildInfo"]["dockerfileContent"] = "FROM " + *settings.image + "\n";
    if (settings.cpu)
      body["cpu"] = static_cast<int>(*settings.cpu);
    if (settings.memory_mb)
      body["memory"] = *settings.memory_mb / megabytes_in_a_gigabyte;
    if (const auto target = context_.variable({"DAYTONA_TARGET"});
        !target.empty())
      body["target"] = target;
    return control_.fetch_once(control_.request("POST", "/sandbox", body))
        .map(&reply::json)
        .map(text_named("id"));
  }

  outcome<bool> attach(const std::string& id) override {
    return control_.call("GET", path_of(id))
        .and_then([&](const value& sandbox) -> outcome<bool> {
          const std::string state{text_field(sandbox, "state")};
          if (state == "error" || state == "build_failed")
            return api_failure(
                api_error_kind::refused,
                state + ": " +
                    excerpt(text_field(sandbox, "errorReason"), 400));
          if (is_destroyed(sandbox) || state == "stopped")
            return api_failure(api_error_kind::gone, "it is " + state);
          if (state != "started")
            return false;
          const std::string proxy{text_field(sandbox, "toolboxProxyUrl")};
          if (!may_carry_keys(proxy, control_.address))
            return api_failure(
                api_error_kind::refused,
                "it named an address without TLS for the sandbox, "
                "to which the key cannot go: " +
                    excerpt(proxy));
          id_ = id;
          toolbox_ = context_.api(proxy, control_.headers);
          toolbox_.address += "/" + url_encoded(id);
          toolbox_.judge = daytona_error;
          return true;
        });
  }

  outcome<execution> run(const std::string& script) override {
    return toolbox_
        .fetch_once(toolbox_.request(
            "POST", "/process/execute",
            {{"command", for_any_shell(script)}, {"timeout", 60}}))
        .map([](const reply& got) {
          const auto done = got.json();
          return execution{status_field(done, "exitCode"),
                           std::string{text_field(done, "result")}};
        });
  }

  outcome<void> upload(const std::string& path,
                       const std::string& text) override {
    return toolbox_.post_file("/files/upload-v2?path=" + url_encoded(path),
                              text);
  }

  outcome<void> renew(std::chrono::seconds life) override {
    return control_.tell("POST",
                         fmt::format("{}/ttl/{}", path_of(id_),
                                     std::chrono::ceil<minutes>(life).count()));
  }

  outcome<page> list(const std::string& owner,
                     const std::string& cursor) override {
    return control_
        .call("GET",
              "/sandbox?labels=" + url_encoded(to_json({{owner_tag, owner}})) +
                  (cursor.empty() ? "" : "&cursor=" + url_encoded(cursor)))
        .and_then([](const value& got) {
          return page_of(field(got, "items"), text_field(got, "nextCursor"),
                         [](const value& each) {
                           return is_destroyed(each)
                                      ? listed{}
                                      : listed_as(each, "id", each, "name");
                         });
        });
  }

  outcome<std::string> named(const std::string& label) override {
    return control_.call("GET", path_of(label)).map(text_named("id"));
  }

  outcome<void> remove(const std::string& id) override {
    return control_.tell("DELETE", path_of(id));
  }

private:
  static std::string path_of(const std::string& id) {
    return "/sandbox/" + url_encoded(id);
  }

  vendor_context context_;
  client control_;
  client toolbox_;
  std::string id_;
};

std::vector<objection> daytona_objections(const sandbox_settings& settings) {
  std::vector<objection> all;
  allow_list{settings}.object_to_ports(all);
  if (const allow_list list{settings};
      !list.names.empty() && !list.ranges.empty())
    all.push_back({"network", "list names or addresses, not both"});
  if (settings.image.value_or("").find_first_of(" \t\r\n") != std::string::npos)
    all.push_back({"image", "the name of an image has no spaces"});
  const auto* fixed = "the stock snapshot has a fixed size: name an 'image'";
  if (settings.cpu && !(settings.image && is_whole(*settings.cpu)))
    all.push_back({"cpu", settings.image ? "give a whole number" : fixed});
  if (settings.memory_mb &&
      !(settings.image && *settings.memory_mb % megabytes_in_a_gigabyte == 0))
    all.push_back(
        {"memory_mb", settings.image ? "give a multiple of 1024" : fixed});
  return all;
}

} // namespace

profile daytona_profile() {
  return {
      .traits = {.name = "daytona",
                 .place = "a sandbox hosted by Daytona",
                 .protection = protection_by("Daytona"),
                 .keys = image_keys_and({"network"}),
                 .abilities = {ability::lists_hosts},
                 .stock_image = "that Daytona provides",
                 .objections = daytona_objections},
      .title = "Daytona",
      .credentials = {{"DAYTONA_API_KEY"}},
      .addresses = {"DAYTONA_API_URL"},
      .open =
          [](const vendor_context& context) {
            return std::make_unique<daytona>(context);
          },
      .uploads = true,
      .shortest_life = minutes{1},
      .longest_life = std::chrono::days{30},
      .creations = {4, 10},
      .requests = {50, 50},
      .commands = {100, 100},
  };
}

} // namespace troupe::core::hosted
