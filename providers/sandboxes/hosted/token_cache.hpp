#pragma once

#include <mutex>

#include "providers/sandboxes/hosted/api_client.hpp"

namespace troupe::core::hosted {

/// An API that is reached with a short-lived credential, which the service
/// hands out on request. Several threads may use the cache at once.
class token_cache {
public:
  explicit token_cache(std::function<outcome<client>()> obtain)
      : obtain_(std::move(obtain)) {}

  /// Calls `attempt` with the API. If the credential is refused, nothing was
  /// done, so `attempt` is called once more with a new credential.
  template <class Attempt>
  std::invoke_result_t<Attempt, const client&> use(Attempt attempt) {
    const auto api = other_than({});
    if (!api)
      return api_failure(api.error());
    auto got = attempt(*api);
    if (!met(got, api_error_kind::refused_key))
      return got;
    return other_than(api->headers).and_then(attempt);
  }

private:
  /// Callers that were refused together share one new credential.
  outcome<client> other_than(const std::vector<std::string>& refused) {
    const std::scoped_lock lock{guard_};
    if (!held_ || held_->headers == refused)
      held_ = obtain_();
    return held_;
  }

  std::function<outcome<client>()> obtain_;
  std::mutex guard_;
  outcome<client> held_ = api_failure(api_error_kind::refused_key, "none yet");
};

/// Builds a header from a credential that a service handed out. A line break is
/// refused, since it could add other headers.
inline outcome<std::string> header_with(std::string_view start,
                                        const std::string& credential) {
  if (credential.empty() ||
      credential.find_first_of("\r\n") != std::string::npos)
    return api_failure(api_error_kind::unsure,
                       "it handed out no usable credential");
  return std::string{start} + credential;
}

} // namespace troupe::core::hosted
