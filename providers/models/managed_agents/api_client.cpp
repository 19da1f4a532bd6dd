#include "providers/models/managed_agents/api_client.hpp"

#include <future>
#include <set>

#include <fmt/format.h>

#include "messages/interfaces/hosted_loops.hpp"
#include "providers/sandboxes/hosted/account.hpp"
#include "providers/sandboxes/hosted/urls.hpp"

namespace troupe::core::anthropic {
namespace {

using namespace std::chrono_literals;
using hosted::api_error_kind;
using hosted::api_failure;
using hosted::met;
using hosted::resend;

/// These rates stay within the service's limits of 300 creations and 600
/// requests in any minute.
constexpr hosted::rate creation_rate{4, 60};
constexpr hosted::rate request_rate{6, 240};

/// An interrupt takes effect at the session's next safe point.
constexpr auto time_to_go_idle = 30s;

/// A request to create is never cancelled, or it could land after the clean-up.
constexpr auto time_to_create = 15s;

/// The metadata of the agent and the environment that troupe's sessions use.
value made_by_troupe() {
  return {{"made_by", "troupe"}};
}

std::string path_of(const std::string& session) {
  return "/sessions/" + hosted::url_encoded(session);
}

std::string sessions_of(const std::string& agent) {
  return "/sessions?include_archived=true&limit=100&agent_id=" +
         hosted::url_encoded(agent);
}

} // namespace

result<std::shared_ptr<api_client>> api_client::of(io::http_client& http,
                                                   const environment& host) {
  const auto any_model = fmt::format("{}/any", loop_host);
  if (const auto& keys = vendor_of(any_model)->key_variables;
      first_set(keys, host).empty())
    return fail(
        fmt::format("'run_on: {}' needs a key: set {}", loop_host, keys[0]));
  if (const auto fit = hosted::check_variables({}, host); !fit)
    return fail(fit.error());
  return destination::of({.name = any_model}, host).map([&](destination to) {
    return std::make_shared<api_client>(http, std::move(to), host);
  });
}

api_client::api_client(io::http_client& http, destination to,
                       const environment& host)
    : http_(http), to_(std::move(to)),
      creations_(hosted::allowed(creation_rate, host)),
      requests_(hosted::allowed(request_rate, host)) {}

hosted::client api_client::api(const std::stop_token& stop) const {
  std::vector<std::string> headers{"x-api-key: " + to_.choice.api_key,
                                   anthropic_version_header};
  to_.add_own_headers(headers);
  // The user's own betas go beside this one, and do not replace it.
  headers.emplace_back("anthropic-beta: managed-agents-2026-04-01");
  return {&http_, stop, to_.root, std::move(headers)};
}

outcome<value> api_client::call(const char* method, const std::string& path,
                                const value& body,
                                const std::stop_token& stop) {
  return hosted::persist(requests_, stop, resend::harmless,
                         [&] { return api(stop).call(method, path, body); });
}

outcome<void> api_client::each_in(const std::string& path,
                                  const std::function<void(const value&)>& take,
                                  const std::stop_token& stop) {
  std::set<std::string> seen;
  for (std::string cursor;;) {
    const auto page = call(
        "GET",
        cursor.empty() ? path : path + "&page=" + hosted::url_encoded(cursor),
        {}, stop);
    if (!page)
      return api_failure(page.error());
    const auto next = text_field(*page, "next_page");
    if (!field(*page, "data").is_array() || !seen.emplace(next).second)
      return api_failure(api_error_kind::refused,
                         "its reply is not a page of a list");
    for (const auto& item : field(*page, "data"))
      take(item);
    if (next.empty())
      return {};
    cursor = next;
  }
}

/// The client filters by metadata, because the service cannot.
outcome<std::vector<std::string>>
api_client::ids_in(const std::string& path, const value& metadata,
                   const std::stop_token& stop) {
  std::vector<std::string> ids;
  const auto take = [&](const value& item) {
    for (const auto& wanted : metadata.items())
      if (field(field(item, "metadata"), wanted.key()) != wanted.value())
        return;
    ids.emplace_back(text_field(item, "id"));
  };
  return each_in(path, take, stop).map([&] { return ids; });
}

/// The service has no idempotency key, so the client looks for the object
/// before each new attempt.
outcome<std::string> api_client::make_once(const std::string& path,
                                           const value& body,
                                           const std::string& listing,
                                           bool& may_exist,
                                           const std::stop_token& stop) {
  auto request = api(stop).request("POST", path, body);
  request.idle_limit = time_to_create;
  request.at_most_once = true;
  const auto attempt = [&]() -> outcome<std::string> {
    if (may_exist) {
      const auto found = ids_in(listing, field(body, "metadata"), stop);
      if (!found || !found->empty())
        return found.map([](const auto& ids) { return ids.front(); });
    }
    const auto made = api({}).fetch(request).map(&hosted::reply::json);
    if (made && !text_field(*made, "id").empty())
      return std::string{text_field(*made, "id")};
    auto why =
        made ? hosted::api_error{api_error_kind::unsure, "its reply has no id"}
             : made.error();
    // A duplicate means that another run has just made the same object.
    if (why.is == api_error_kind::duplicate)
      why.is = api_error_kind::unsure;
    may_exist = may_exist || why.is == api_error_kind::unsure;
    return api_failure(std::move(why));
  };
  return hosted::persist(creations_, stop, resend::harmless, attempt);
}

outcome<api_client::shared_ids>
api_client::prepared(const value& model, const std::stop_token& stop) {
  const std::scoped_lock lock{preparing_};
  if (shared_ids_)
    return *shared_ids_;
  const auto find_or_make = [&](const std::string& path, value body) {
    body["name"] = "troupe";
    body["metadata"] = made_by_troupe();
    bool may_exist = true;
    return make_once(path, body, path + "?limit=100", may_exist, stop);
  };
  const auto place = find_or_make(
      "/environments",
      {{"config",
        {{"type", "cloud"}, {"networking", {{"type", "unrestricted"}}}}}});
  if (!place)
    return api_failure(place.error());
  return find_or_make("/agents", {{"model", model}}).map([&](auto agent) {
    return shared_ids_.emplace(shared_ids{*place, std::move(agent)});
  });
}

/// The service cannot delete an agent, so troupe makes only one, which each
/// session overrides.
outcome<std::string> api_client::create(value persona, const std::string& label,
                                        std::uint64_t number, bool& may_exist,
                                        const std::stop_token& stop) {
  const auto known = prepared(field(persona, "model"), stop);
  if (!known)
    return api_failure(known.error());
  persona["type"] = "agent_with_overrides";
  persona["id"] = known->agent;
  return make_once(
      "/sessions",
      {{"agent", std::move(persona)},
       {"environment_id", known->environment},
       {"title", label},
       {"metadata",
        {{"troupe_label", label}, {"troupe_number", std::to_string(number)}}}},
      sessions_of(known->agent), may_exist, stop);
}

outcome<void> api_client::send(const std::string& session, const value& events,
                               const std::stop_token& stop) {
  auto request = api(stop).request("POST", path_of(session) + "/events",
                                   {{"events", events}});
  request.at_most_once = true;
  requests_.await_turn(stop);
  return api(stop).fetch(std::move(request)).map([](const auto&) {});
}

outcome<void>
api_client::read_history(const std::string& session,
                         const std::function<void(const value&)>& take,
                         const std::stop_token& stop) {
  return each_in(path_of(session) + "/events?limit=100", take, stop);
}

cancellation
api_client::open_stream(const std::string& session,
                        std::optional<std::chrono::milliseconds> idle_limit,
                        std::shared_ptr<io::http_receiver> receiver,
                        const std::stop_token& stop) {
  auto request = api(stop).request("GET", path_of(session) + "/events/stream");
  request.headers.emplace_back("Accept: text/event-stream");
  request.idle_limit = idle_limit.value_or(request.idle_limit);
  if (!requests_.await_turn(stop))
    return [] {};
  return http_.post(std::move(request), std::move(receiver));
}

outcome<void> api_client::remove(const std::string& session) {
  const value interrupt{{"events", {{{"type", "user.interrupt"}}}}};
  outcome<value> deleted;
  bool was_interrupted = false;
  const auto is_settled = [&]() -> outcome<bool> {
    deleted = call("DELETE", path_of(session), {}, {});
    const bool is_running = met(deleted, api_error_kind::refused) ||
                            met(deleted, api_error_kind::duplicate);
    if (is_running && !std::exchange(was_interrupted, true))
      std::ignore = call("POST", path_of(session) + "/events", interrupt, {});
    return !is_running;
  };
  std::ignore = hosted::poll_until(is_settled, time_to_go_idle, {});
  if (deleted || met(deleted, api_error_kind::gone))
    return {};
  return api_failure(deleted.error());
}

/// The account may have several of troupe's agents, since two first runs at
/// once may each have made one.
outcome<std::vector<hosted::listed>>
api_client::sessions(const std::stop_token& stop) {
  const auto agents =
      ids_in("/agents?include_archived=true&limit=100", made_by_troupe(), stop);
  if (!agents)
    return api_failure(agents.error());
  std::vector<hosted::listed> all;
  const auto take = [&](const value& item) {
    all.push_back(
        {std::string{text_field(item, "id")},
         std::string{text_field(field(item, "metadata"), "troupe_label")}});
  };
  for (const auto& agent : *agents)
    if (const auto read = each_in(sessions_of(agent), take, stop); !read)
      return api_failure(read.error());
  return all;
}

outcome<void> api_client::try_a_listing(const std::stop_token& stop) const {
  return api(stop).tell("GET", "/agents?limit=1");
}

outcome<void> api_client::remove_labelled(const std::string& label) {
  const auto found = sessions();
  if (!found)
    return api_failure(found.error());
  std::deque<std::future<outcome<void>>> removals;
  outcome<void> all;
  const auto wait_until_only = [&](std::size_t left) {
    for (; removals.size() > left; removals.pop_front())
      if (auto removed = removals.front().get(); !removed)
        all = std::move(removed);
  };
  for (const auto& each : *found)
    if (each.label == label) {
      wait_until_only(most_sessions - 1);
      removals.push_back(std::async([&] { return remove(each.id); }));
    }
  wait_until_only(0);
  return all;
}

environment::variables api_client::lease_variables() const {
  environment::variables all;
  for (const auto& name : to_.seller->address_variables)
    all[name] = address();
  return all;
}

error api_client::explain(const hosted::api_error& why) const {
  return {why.is == api_error_kind::stopped ? fault::cancelled
          : why.is == api_error_kind::unsure ||
                  why.is == api_error_kind::unreached
              ? fault::transient
              : fault::refused,
          to_.quoted(hosted::explain(why, "Anthropic",
                                     to_.seller->key_variables.front()))};
}

} // namespace troupe::core::anthropic
