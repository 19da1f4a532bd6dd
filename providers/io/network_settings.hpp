#pragma once

#include <string>
#include <string_view>

#include "providers/io/environment.hpp"
#include "providers/io/libcurl.hpp"

namespace troupe::core::io {

bool is_secure(std::string_view url);

/// The proxies and certificate authorities that an environment names. libcurl
/// by itself would read the proxies from the process's environment, and would
/// ignore the authorities.
class network_settings {
public:
  explicit network_settings(const environment& host);

  /// These settings must outlive the handle's transfer.
  void apply_to(CURL* easy, std::string_view url);

  const std::string& proxy_for(bool secure) const {
    return secure ? https_proxy_ : http_proxy_;
  }
  const std::string& no_proxy() const { return no_proxy_; }

private:
  /// OpenSSL's `SSL_CTX_load_verify_locations`.
  using trust_loader = int (*)(void* context, const char* file,
                               const char* folder);

  void trust_authorities(CURL* easy);
  static trust_loader find_trust_loader();
  static CURLcode on_tls_context(CURL*, void* context, void* self);

  std::string http_proxy_;
  std::string https_proxy_;
  std::string no_proxy_;
  std::string authority_file_;
  std::string authority_folder_;
  bool has_asked_libcurl_ = false;
  trust_loader load_trust_ = nullptr;
};

} // namespace troupe::core::io
