#pragma once

#include <chrono>
#include <optional>
#include <string>

#include <tl/expected.hpp>

namespace troupe::core::hosted {

/// Why one request to a service did not succeed.
enum class api_error_kind : std::uint8_t {
  throttled, ///< A rate limit was hit; the service did nothing.
  unreached, ///< The request never got to where it could have an effect.
  /// A 5xx, or a reply that was lost or cut. The service may have acted.
  unsure,
  refused_key, ///< The credentials are wrong, or may not do this.
  spent_quota,
  gone,      ///< What the request names does not exist, or no longer.
  duplicate, ///< The name is taken, or the thing is in another state.
  refused,   ///< Any other answer that asking again would not change.
  stopped,   ///< The caller cancelled the request.
};

struct api_error {
  api_error_kind is = api_error_kind::refused;
  std::string words; ///< The service's message, or the network's.
  std::optional<std::chrono::milliseconds> retry_after;
};

template <class T>
using outcome = tl::expected<T, api_error>;

/// Makes a failed `outcome`.
inline tl::unexpected<api_error> api_failure(api_error_kind is,
                                             std::string words) {
  return tl::unexpected<api_error>{
      api_error{is, std::move(words), std::nullopt}};
}

inline tl::unexpected<api_error> api_failure(api_error why) {
  return tl::unexpected<api_error>{std::move(why)};
}

template <class T>
bool met(const outcome<T>& got, api_error_kind which) {
  return !got && got.error().is == which;
}

/// Words an error as one sentence for a person. `key` names the variables of
/// the credentials.
std::string explain(const api_error& why, std::string_view service,
                    std::string_view key);

} // namespace troupe::core::hosted
