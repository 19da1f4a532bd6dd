#include "providers/sandboxes/hosted/account.hpp"

#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "messages/text/text.hpp"
#include "providers/journal/line_codec.hpp"
#include "providers/sandboxes/hosted/owner_labels.hpp"

namespace troupe::core::hosted {
namespace {

using namespace std::chrono_literals;

constexpr auto time_to_appear = 2s;
constexpr auto time_to_start = 15min; ///< An image may have to be built.
constexpr auto time_to_settle = 60s;

constexpr const char* rate_variable = "TROUPE_HOSTED_RATE";

double rate_factor(const environment& host) {
  const auto written = host.first_of({rate_variable});
  return written.empty() ? 1 : to_number(written).value_or(0);
}

bool has_control_characters(std::string_view text) {
  return std::any_of(text.begin(), text.end(), [](unsigned char next) {
    return std::iscntrl(next) != 0;
  });
}

/// The first of these variables that is set, or else empty text.
std::string name_in_use(const std::vector<std::string>& names,
                        const environment& host) {
  for (const auto& name : names)
    if (!host.first_of({name.c_str()}).empty())
      return name;
  return {};
}

} // namespace

shared_limiters::shared_limiters(const profile& service,
                                 const environment& host)
    : creations(allowed(service.creations, host)),
      requests(allowed(service.requests, host)) {}

rate allowed(rate stated, const environment& host) {
  stated.per_second *= rate_factor(host);
  return stated;
}

result<void> check_variables(const profile& service, const environment& host) {
  for (const auto& choices : service.credentials) {
    const auto name = name_in_use(choices, host);
    if (name.empty())
      return fail(fmt::format("{} needs a credential: set {}",
                              service.traits.name, fmt::join(choices, " or ")));
    if (has_control_characters(host.first_of({name.c_str()})))
      return fail(name + " holds a line break or another control character");
  }
  for (const auto& name : service.addresses)
    if (const auto address = host.first_of({name.c_str()});
        without_secrets(address) != address || has_control_characters(address))
      return fail(name + " cannot hold a password, a query or a line break");
  if (const auto factor = rate_factor(host); factor < 0.001 || factor > 1e6)
    return fail(fmt::format("{} must be a number from 0.001 to 1000000",
                            rate_variable));
  return service.check ? service.check(host) : result<void>{};
}

outcome<void> account::prepare(const create_request& wanted) {
  return with_retries([&] { return vendor_->prepare(wanted); });
}

outcome<std::string> account::create(const create_request& wanted) {
  for (backoff waits{limiters_.creations, context_.stop};;) {
    auto made = persist(limiters_.creations, context_.stop, resend::never, [&] {
      auto got = vendor_->create(wanted);
      if (got && got->empty())
        got = api_failure(api_error_kind::unsure, "its reply names no sandbox");
      may_have_unnamed_sandbox_ = may_have_unnamed_sandbox_ ||
                                  met(got, api_error_kind::unsure) ||
                                  met(got, api_error_kind::duplicate) ||
                                  met(got, api_error_kind::stopped);
      return got;
    });
    if (made || !may_have_unnamed_sandbox_)
      return made;
    const auto found = labelled(wanted.label, true);
    if (!found)
      return api_failure(found.error());
    if (!found->empty())
      return found->front();
    if (!waits.allows_another(made.error()))
      return made;
  }
}

outcome<void> account::await_ready(const std::string& id) {
  return poll_until(
             [&] { return with_retries([&] { return vendor_->attach(id); }); },
             time_to_start, context_.stop)
      .and_then([](bool is_ready) -> outcome<void> {
        if (!is_ready)
          return api_failure(api_error_kind::unsure,
                             "the sandbox is still starting");
        return {};
      });
}

outcome<void> account::renew(std::chrono::seconds life) {
  return with_retries([&] { return vendor_->renew(life); });
}

bool account::is_gone(const std::string& id) const {
  // A new vendor asks, since other threads may be using what `vendor_` has
  // learned.
  return limiters_.requests.await_turn(context_.stop) &&
         met(service_.open(context_)->attach(id), api_error_kind::gone);
}

outcome<std::vector<listed>> account::owned_by(const std::string& owner) {
  std::vector<listed> all;
  std::string cursor;
  // A cursor that comes round again would never end.
  for (std::set<std::string> seen; seen.insert(cursor).second;) {
    auto next = with_retries([&] { return vendor_->list(owner, cursor); });
    if (!next)
      return api_failure(next.error());
    for (auto& each : next->sandboxes)
      if (is_label_of(owner, each.label))
        all.push_back(std::move(each));
    cursor = std::move(next->next);
  }
  return all;
}

outcome<std::vector<std::string>> account::labelled(const std::string& label,
                                                    bool may_yet_appear) {
  std::vector<std::string> ids;
  const auto look = [&]() -> outcome<bool> {
    const auto by_name = with_retries([&] { return vendor_->named(label); });
    if (!met(by_name, api_error_kind::gone))
      return by_name.map([&](const std::string& id) {
        ids.push_back(id);
        return true;
      });
    return owned_by(owner_in(label)).map([&](const std::vector<listed>& all) {
      for (const auto& each : all)
        if (each.label == label)
          ids.push_back(each.id);
      return !ids.empty();
    });
  };
  return poll_until(look, may_yet_appear ? time_to_appear : 0s, context_.stop)
      .map([&](bool) { return ids; });
}

outcome<void> account::remove(const std::string& id) {
  outcome<void> last;
  const auto is_removed = [&]() -> outcome<bool> {
    last = with_retries([&] { return vendor_->remove(id); });
    // Some services refuse to remove what has already ended.
    if (last || met(last, api_error_kind::gone) ||
        ((met(last, api_error_kind::duplicate) ||
          met(last, api_error_kind::refused)) &&
         is_gone(id)))
      return true;
    if (met(last, api_error_kind::duplicate))
      return false;
    return api_failure(last.error());
  };
  return poll_until(is_removed, time_to_settle, context_.stop)
      .and_then([&](bool done) { return done ? outcome<void>{} : last; });
}

outcome<void> account::remove_labelled(const std::string& label,
                                       bool may_yet_appear) {
  return labelled(label, may_yet_appear)
      .and_then([&](const std::vector<std::string>& ids) {
        outcome<void> all;
        for (const auto& id : ids)
          if (auto removed = remove(id); !removed)
            all = std::move(removed);
        return all;
      });
}

std::string account::describe(const api_error& why) const {
  const auto& host = context_.variables;
  std::vector<std::string> names;
  auto keys = secrets_in(host);
  for (const auto& choices : service_.credentials) {
    const auto& name = names.emplace_back(name_in_use(choices, host));
    keys.values[name] = host.first_of({name.c_str()});
  }
  return line_codec{keys}.shown(
      explain(why, service_.title, fmt::to_string(fmt::join(names, " and "))));
}

} // namespace troupe::core::hosted
