#pragma once

#include "providers/models/vendors.hpp"

namespace troupe::core {

inline constexpr const char* anthropic_version_header =
    "anthropic-version: 2023-06-01";

/// Where the requests for one choice of model go, and with what key.
struct destination {
  /// Fails, naming the variable to set, if the address or the key is missing or
  /// invalid.
  static result<destination> of(model_choice choice, const environment& host);

  std::string url(const wire_format& api, quirks server = {}) const;
  std::vector<std::string> headers(const wire_format& api) const;

  /// Replaces or adds to these headers those that the user gave.
  void add_own_headers(std::vector<std::string>& all) const;

  /// Whether to try again with `/v1` added if a path is not found.
  bool may_lack_v1() const {
    return seller->api_path.empty() && !root.ends_with("/v1");
  }

  /// Whether this is the vendor's own address, and not another server's.
  bool is_the_vendor_s() const {
    return root == seller->default_address + seller->api_path;
  }

  /// Whether the server is Ollama, by the model's prefix or by its usual port.
  bool is_ollama() const;

  /// The server's address without its secrets.
  std::string shown() const;

  /// The settings that an error names when the address, or the key, is wrong.
  std::string address_settings() const;
  std::string key_settings() const;

  /// Puts a server's message on one line and hides our secrets, which some
  /// servers repeat.
  std::string quoted(std::string words) const;

  /// The choice, with the prefix taken off its name and with its key,
  /// headers, price and `base_url` resolved.
  model_choice choice;
  const vendor* seller = nullptr;
  const wire_format* format = nullptr;
  std::string root;       ///< The URL to which a format's path is added.
  std::string deployment; ///< Follows `root` in Azure's dated chat API.
  std::string query;
  bool newer_limit_name = false;
  quirks known; ///< What the server is known to do without any refusal.
};

} // namespace troupe::core
