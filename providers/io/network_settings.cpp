#include "providers/io/network_settings.hpp"

#include <utility>

#include "messages/text/text.hpp"

namespace troupe::core::io {

bool is_secure(std::string_view url) {
  return lowercase(url.substr(0, 6)) == "https:";
}

network_settings::network_settings(const environment& host)
    : http_proxy_(host.first_of({"http_proxy", "all_proxy", "ALL_PROXY"})),
      https_proxy_(host.first_of(
          {"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"})),
      no_proxy_(host.first_of({"no_proxy", "NO_PROXY"})),
      authority_file_(host.first_of({"CURL_CA_BUNDLE", "SSL_CERT_FILE"})),
      authority_folder_(host.first_of({"CURL_CA_BUNDLE"}).empty()
                            ? host.first_of({"SSL_CERT_DIR"})
                            : "") {}

void network_settings::apply_to(CURL* easy, std::string_view url) {
  const bool secure = is_secure(url);
  curl_easy_setopt(easy, CURLOPT_PROXY, proxy_for(secure).c_str());
  curl_easy_setopt(easy, CURLOPT_NOPROXY, no_proxy_.c_str());
  curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  if (secure || !http_proxy_.empty())
    trust_authorities(easy);
}

/// libcurl keeps the file's certificates for the next connection only if it is
/// given no folder, and it has a folder by default. Parsing the file is most of
/// a connection's cost, so the folder goes to OpenSSL behind libcurl's back.
/// OpenSSL looks there for each certificate that the file lacks.
void network_settings::trust_authorities(CURL* easy) {
  if (!std::exchange(has_asked_libcurl_, true)) {
    load_trust_ = find_trust_loader();
    const char* usual = nullptr;
    curl_easy_getinfo(easy, CURLINFO_CAPATH, &usual);
    if (authority_folder_.empty() && usual != nullptr)
      authority_folder_ = usual;
  }
  if (!authority_file_.empty())
    for (const auto option : {CURLOPT_CAINFO, CURLOPT_PROXY_CAINFO})
      curl_easy_setopt(easy, option, authority_file_.c_str());
  if (authority_folder_.empty())
    return;
  const char* folder = authority_folder_.c_str();
  for (const auto option : {CURLOPT_CAPATH, CURLOPT_PROXY_CAPATH})
    curl_easy_setopt(easy, option, load_trust_ != nullptr ? nullptr : folder);
  if (load_trust_ != nullptr) {
    curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, on_tls_context);
    curl_easy_setopt(easy, CURLOPT_SSL_CTX_DATA, this);
  }
}

/// Gives null if libcurl uses another TLS library.
network_settings::trust_loader network_settings::find_trust_loader() {
  const char* library = curl_version_info(CURLVERSION_NOW)->ssl_version;
  if (library == nullptr || !std::string_view{library}.starts_with("OpenSSL/"))
    return nullptr;
  return reinterpret_cast<trust_loader>(
      symbol_beside_libcurl("SSL_CTX_load_verify_locations"));
}

CURLcode network_settings::on_tls_context(CURL*, void* context, void* self) {
  const auto& given = *static_cast<network_settings*>(self);
  const char* folder = given.authority_folder_.c_str();
  return given.load_trust_(context, nullptr, folder) == 1
             ? CURLE_OK
             : CURLE_SSL_CACERT_BADFILE;
}

} // namespace troupe::core::io
