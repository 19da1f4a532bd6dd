#pragma once

#include "providers/models/vendors.hpp"

namespace troupe::core {

inline constexpr const char* anthropic_version_header =
    "anthropic-version: 2023-06-01";

/// Where the requests for one choice of model go, and with what key.
struct destination {
  /// Fails, naming the variable, if the address or the key is missing or unfit.
  static result<destination> of(model_choice choice, const environment& host);

  std::string url(const wire_format& spoken, quirks server = {}) const;
  std::vector<std::string> headers(const wire_format& spoken) const;

  /// Whether to add `/v1` if a path is not found.
  bool may_lack_v1() const {
    return seller->api_path.empty() && !root.ends_with("/v1");
  }

  /// Its address as it may be shown.
  std::string shown() const;

  /// The settings to name when the address, or the key, is wrong.
  std::string address_settings() const;
  std::string key_settings() const;

  /// A server's words on one line, less our secrets, which some of them repeat.
  std::string quoted(std::string words) const;

  /// Its name has lost its prefix, and its key and `base_url` are settled.
  model_choice choice;
  const vendor* seller = nullptr;
  const wire_format* format = nullptr;
  std::string root;       ///< What a format's path is added to.
  std::string deployment; ///< Comes between them, for Azure's dated chat API.
  std::string query;
  bool newer_limit_name = false;
};

} // namespace troupe::core
