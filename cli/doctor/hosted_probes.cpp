// Probes the hosted services. A probe requests only the list that `troupe ps`
// requests.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/doctor/probes.hpp"
#include "messages/interfaces/hosted_loops.hpp"
#include "providers/models/managed_agents/api_client.hpp"
#include "providers/sandboxes/hosted/account.hpp"
#include "providers/sandboxes/hosted/owner_labels.hpp"

namespace troupe::core::cli {
namespace {

constexpr const char* key_is_accepted =
    "it accepts the credentials; nothing was created";

/// Turns an API error into a finding. `sentence` is how a run would report that
/// error.
finding with_a_remedy(hosted::api_error_kind is, std::string_view service,
                      std::string sentence) {
  using hosted::api_error_kind;
  constexpr const char* network =
      "check the network, the proxy and any address that you have set for it";
  switch (is) {
  case api_error_kind::stopped:
    return no_answer_from(service, network);
  case api_error_kind::refused_key:
    return {health::no,
            "the credentials were refused: set new ones from your account",
            std::move(sentence)};
  case api_error_kind::spent_quota:
    return {health::no, "the quota is spent: raise it, or add credit",
            std::move(sentence)};
  case api_error_kind::throttled:
    return {health::untried, "the credentials are set, but it is limiting "
                             "requests: try again later"};
  default:
    return {health::no, fmt::format("it gave no list: {}", network),
            std::move(sentence)};
  }
}

} // namespace

finding probe_service(const hosted::profile& service,
                      const probe_context& with) {
  std::vector<std::string> missing;
  for (const auto& choices : service.credentials)
    if (first_set(choices, with.host).empty())
      missing.push_back(fmt::to_string(fmt::join(choices, " or ")));
  if (!missing.empty())
    return {health::unset, fmt::format("set {}", fmt::join(missing, " and "))};
  if (const auto fit = hosted::check_variables(service, with.host); !fit)
    return {health::no, fit.error().message};
  hosted::shared_limiters limiters{service, with.host};
  hosted::account at{service, {with.http, with.host, with.stop}, limiters};
  // The probe makes one attempt, since retries would hide the reason behind the
  // time limit.
  auto page = at.direct().list(hosted::owner_for({}, service.traits.name), "");
  if (page)
    return {health::ok, key_is_accepted};
  auto& why = page.error();
  // The request named no sandbox, so "gone" means that the path is wrong.
  if (why.is == hosted::api_error_kind::gone)
    why.is = hosted::api_error_kind::refused;
  return with_a_remedy(why.is, service.title, at.describe(why));
}

finding probe_hosted_loop(const probe_context& with) {
  const auto& keys = vendor_of(fmt::format("{}/", loop_host))->key_variables;
  if (first_set(keys, with.host).empty())
    return {health::unset, "set " + keys.front()};
  const auto at = anthropic::api_client::of(with.http, with.host);
  if (!at)
    return {health::no, at.error().message};
  const auto asked = (*at)->try_a_listing(with.stop);
  if (asked)
    return {health::ok, key_is_accepted};
  auto why = asked.error();
  if (why.is == hosted::api_error_kind::gone)
    return {health::no,
            fmt::format("{} hosts no agents: unset the address that you gave "
                        "for Anthropic",
                        (*at)->address())};
  // A password is echoed in encoded form, which redaction would miss, so the
  // server's words are cut off.
  if (why.is != hosted::api_error_kind::unreached)
    why.words.erase(std::min(why.words.find(':'), why.words.size()));
  return with_a_remedy(why.is, "Anthropic", (*at)->explain(why).message);
}

} // namespace troupe::core::cli
