// E2B, and Novita, which speaks its protocol: REST to manage sandboxes, and
// Connect with JSON to reach the daemon in one.

#include <fmt/format.h>

#include "messages/text/base64.hpp"
#include "providers/sandboxes/hosted/allow_list.hpp"
#include "providers/sandboxes/hosted/grpc_envelopes.hpp"
#include "providers/sandboxes/hosted/profile_traits.hpp"
#include "providers/sandboxes/hosted/profiles.hpp"
#include "providers/sandboxes/hosted/reply_fields.hpp"
#include "providers/sandboxes/hosted/request_fields.hpp"
#include "providers/sandboxes/hosted/urls.hpp"

namespace troupe::core::hosted {
namespace {

struct e2b_dialect {
  std::string title;
  std::string prefix; ///< The start of the service's variable names.
  std::string domain;
  std::string routing; ///< The start of the headers that name a sandbox.
  /// Whether the service has the second version of the create call, which takes
  /// sizes and an idempotency key.
  bool is_current = false;
};

constexpr const char* daemon_port = "49983";
constexpr const char* stock_template = "base";

api_error e2b_error(const reply& refusal) {
  auto why = error_in(refusal);
  // The cap on sandboxes shares its status with the rate limit.
  if ((refusal.status == 429 || refusal.status == 403) &&
      mentions(why, {"concurrent", "quota", "billing", "balance"}))
    why.is = api_error_kind::spent_quota;
  return why;
}

outcome<execution> process_events_in(const reply& stream) {
  envelope_reader frames;
  frames.feed(stream.body);
  execution done;
  while (const auto frame = frames.next()) {
    const auto message = parse_json(frame->message).value_or(value{});
    if (const auto& failure = field(message, "error"); !failure.is_null())
      return api_failure(text_field(failure, "code") == "invalid_argument"
                             ? api_error_kind::refused
                             : api_error_kind::unsure,
                         std::string{text_field(failure, "message")});
    const auto& event = field(message, "event");
    const auto out = from_base64(text_field(field(event, "data"), "stdout"));
    const auto err = from_base64(text_field(field(event, "data"), "stderr"));
    if (!out || !err)
      return api_failure(api_error_kind::unsure,
                         "the command's output is not valid base64");
    done.out += *out;
    done.err += *err;
    if (const auto& end = field(event, "end"); end.is_object()) {
      done.status = status_field(end, "exitCode");
      return done;
    }
  }
  return api_failure(api_error_kind::unsure,
                     "the stream ended before the command");
}

class e2b final : public vendor {
public:
  e2b(e2b_dialect dialect, const vendor_context& context)
      : dialect_(std::move(dialect)), context_(context),
        domain_(variable("DOMAIN", dialect_.domain)),
        control_(context.api(variable("API_URL", "https://api." + domain_),
                             {"X-API-Key: " + variable("API_KEY", "")})) {
    control_.judge = e2b_error;
  }

  outcome<std::string> create(const create_request& wanted) override {
    const auto& settings = wanted.settings;
    value body{{"templateID", settings.image.value_or(stock_template)},
               {"timeout", wanted.life.count()},
               {"metadata", tags_of(wanted)},
               {"allow_internet_access", settings.network.value_or(true)}};
    if (allow_list list{settings}; !list.empty()) {
      std::ranges::move(list.ranges, std::back_inserter(list.names));
      body.erase("allow_internet_access");
      body["network"] = {{"allowOut", list.names},
                         {"denyOut", value::array({"0.0.0.0/0"})}};
    }
    if (!dialect_.is_current)
      body["secure"] = true;
    if (settings.cpu)
      body["cpuCount"] = static_cast<int>(*settings.cpu);
    if (settings.memory_mb)
      body["memoryMB"] = *settings.memory_mb;
    auto request = control_.request(
        "POST", dialect_.is_current ? "/v2/sandboxes" : "/sandboxes", body);
    if (dialect_.is_current)
      request.headers.push_back("Idempotency-Key: " + wanted.label);
    return control_.fetch_once(std::move(request)).map([&](const reply& made) {
      find_daemon(made.json());
      return id_;
    });
  }

  outcome<bool> attach(const std::string& id) override {
    if (id == id_)
      return true;
    return control_.call("GET", path_of(id)).map([&](const value& sandbox) {
      find_daemon(sandbox);
      return true;
    });
  }

  outcome<execution> run(const std::string& script) override {
    auto request = daemon_.request("POST", "/process.Process/Start");
    request.headers.insert(request.headers.end(),
                           {"Content-Type: application/connect+json",
                            "Connect-Protocol-Version: 1",
                            "Connect-Timeout-Ms: 60000"});
    request.body = enveloped(
        to_json({{"process",
                  {{"cmd", "/bin/sh"}, {"args", value::array({"-c", script})}}},
                 {"stdin", false}}));
    return daemon_.fetch_once(std::move(request)).and_then(process_events_in);
  }

  outcome<void> upload(const std::string& path,
                       const std::string& text) override {
    return daemon_.post_file("/files?path=" + url_encoded(path) +
                                 (needs_a_user_ ? "&username=user" : ""),
                             text);
  }

  outcome<void> renew(std::chrono::seconds life) override {
    return control_.tell("POST", path_of(id_) + "/timeout",
                         {{"timeout", life.count()}});
  }

  outcome<page> list(const std::string& owner,
                     const std::string& cursor) override {
    return control_
        .fetch(control_.request(
            "GET",
            fmt::format("/v2/sandboxes?metadata={}%3D{}{}", owner_tag, owner,
                        cursor.empty() ? ""
                                       : "&nextToken=" + url_encoded(cursor))))
        .and_then([](const reply& got) {
          return page_of(got.json(), got.header("x-next-token"),
                         [](const value& each) {
                           return listed_as(each, "sandboxID",
                                            field(each, "metadata"), label_tag);
                         });
        });
  }

  outcome<void> remove(const std::string& id) override {
    return control_.tell("DELETE", path_of(id));
  }

private:
  static std::string path_of(const std::string& id) {
    return "/sandboxes/" + url_encoded(id);
  }

  std::string variable(const char* name, const std::string& otherwise) const {
    return context_.variable({(dialect_.prefix + name).c_str()}, otherwise);
  }

  /// The daemon gets a token of the sandbox's own, and never the account's key.
  void find_daemon(const value& sandbox) {
    id_ = text_field(sandbox, "sandboxID");
    const auto domain = text_field(sandbox, "domain");
    daemon_ = context_.api(
        variable("SANDBOX_URL",
                 fmt::format("https://{}-{}.{}", daemon_port, url_encoded(id_),
                             url_encoded(domain.empty() ? domain_ : domain))),
        {dialect_.routing + "-Id: " + url_encoded(id_),
         dialect_.routing + "-Port: " + daemon_port});
    if (const auto token = text_field(sandbox, "envdAccessToken");
        !token.empty())
      daemon_.headers.push_back(fmt::format("X-Access-Token: {}", token));
    // Before 0.4, the daemon does not know the template's usual user.
    const auto version = text_field(sandbox, "envdVersion");
    needs_a_user_ = version < "0.4" && version.find('.', 2) == 3;
    if (needs_a_user_)
      daemon_.headers.push_back("Authorization: Basic " + to_base64("user:"));
  }

  e2b_dialect dialect_;
  vendor_context context_;
  std::string domain_;
  client control_;
  client daemon_;
  std::string id_;
  bool needs_a_user_ = false;
};

profile profile_of_dialect(const char* name, const e2b_dialect& dialect) {
  const auto objections = [dialect](const sandbox_settings& settings) {
    std::vector<objection> all;
    allow_list{settings}.object_to_ports(all);
    if (!dialect.is_current && !allow_list{settings}.names.empty())
      all.push_back({"network", "its list of hosts takes only addresses"});
    if (settings.image.value_or("").find_first_of(":/@") != std::string::npos)
      all.push_back({"image", "it takes the name or id of a template, not a "
                              "Docker image"});
    const auto* fixed = "the template sets it: remove it, or name another "
                        "template as 'image'";
    if (settings.cpu && !(dialect.is_current && is_whole(*settings.cpu)))
      all.push_back(
          {"cpu", dialect.is_current ? "give a whole number" : fixed});
    if (settings.memory_mb && !dialect.is_current)
      all.push_back({"memory_mb", fixed});
    return all;
  };
  const auto& prefix = dialect.prefix;
  return {
      .traits = {.name = name,
                 .place = "a virtual machine hosted by " + dialect.title,
                 .protection = protection_by(dialect.title),
                 .keys = image_keys_and({"network"}),
                 .abilities = {ability::lists_hosts},
                 .stock_image = stock_template,
                 .objections = objections},
      .title = dialect.title,
      .credentials = {{prefix + "API_KEY"}},
      .addresses = {prefix + "DOMAIN", prefix + "API_URL",
                    prefix + "SANDBOX_URL"},
      .open =
          [dialect](const vendor_context& context) {
            return std::make_unique<e2b>(dialect, context);
          },
      .uploads = true,
      .creations = {1, 1},
      .requests = {20, 20},
  };
}

} // namespace

profile e2b_profile() {
  return profile_of_dialect("e2b",
                            {"E2B", "E2B_", "e2b.app", "E2b-Sandbox", true});
}

profile novita_profile() {
  auto novita = profile_of_dialect(
      "novita",
      {"Novita", "NOVITA_", "us-phx-1.sandbox.novita.ai", "Novita-Sandbox"});
  novita.check = [](const environment& host) -> result<void> {
    const auto domain = host.first_of({"NOVITA_DOMAIN"});
    for (const auto* region :
         {"", "us-01.", "us-ga-01.", "us-ga-1.", "us-ca-1."})
      for (const auto* site : {"sandbox", "sandbox-dev"})
        if (domain == fmt::format("{}{}.novita.ai", region, site))
          return fail(fmt::format(
              "NOVITA_DOMAIN is {}, which speaks an older protocol: unset it",
              domain));
    return {};
  };
  return novita;
}

} // namespace troupe::core::hosted
