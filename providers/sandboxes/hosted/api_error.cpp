#include "providers/sandboxes/hosted/api_error.hpp"

#include <fmt/format.h>

namespace troupe::core::hosted {

std::string explain(const api_error& why, std::string_view service,
                    std::string_view key) {
  switch (why.is) {
  case api_error_kind::throttled:
    return fmt::format("{} goes on refusing requests over its rate limit ({})",
                       service, why.words);
  case api_error_kind::unreached:
    return fmt::format("{} cannot be reached ({})", service, why.words);
  case api_error_kind::unsure:
    return fmt::format("{} does not answer properly ({})", service, why.words);
  case api_error_kind::refused_key:
    return fmt::format("{} refused the key in {} ({})", service, key,
                       why.words);
  case api_error_kind::spent_quota:
    return fmt::format("the account's quota on {} is spent ({})", service,
                       why.words);
  case api_error_kind::gone:
    return fmt::format("it has expired or been deleted on {} ({})", service,
                       why.words);
  case api_error_kind::stopped:
    return "cancelled";
  default:
    return fmt::format("{} refused the request ({})", service, why.words);
  }
}

} // namespace troupe::core::hosted
