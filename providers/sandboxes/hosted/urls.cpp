#include "providers/sandboxes/hosted/urls.hpp"

#include <memory>

#include <arpa/inet.h>

#include "messages/text/text.hpp"
#include "providers/io/libcurl.hpp"

namespace troupe::core::hosted {
namespace {

/// libcurl parses the address, since libcurl is what will dial it.
std::string part_of_url(const std::string& url, CURLUPart which) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed{curl_url(),
                                                        curl_url_cleanup};
  char* part = nullptr;
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK ||
      curl_url_get(parsed.get(), which, &part, 0) != CURLUE_OK)
    return {};
  const std::unique_ptr<char, void (*)(void*)> owned{part, curl_free};
  return lowercase(part);
}

bool is_on_loopback(const std::string& url) {
  const auto name = host_of_url(url);
  in_addr number{};
  return name == "localhost" || name == "[::1]" ||
         (name.starts_with("127.") &&
          ::inet_pton(AF_INET, name.c_str(), &number) == 1);
}

} // namespace

std::string host_of_url(const std::string& url) {
  return part_of_url(url, CURLUPART_HOST);
}

std::string url_encoded(std::string_view text) {
  const std::unique_ptr<char, void (*)(void*)> escaped{
      curl_easy_escape(nullptr, std::string{text}.c_str(),
                       static_cast<int>(text.size())),
      curl_free};
  return escaped.get();
}

std::string percent_decoded(const std::string& text) {
  const std::unique_ptr<char, void (*)(void*)> decoded{
      curl_easy_unescape(nullptr, text.c_str(), 0, nullptr), curl_free};
  return decoded.get();
}

bool may_carry_keys(const std::string& named, const std::string& configured) {
  const auto scheme = part_of_url(named, CURLUPART_SCHEME);
  return scheme == "https" || (scheme == "http" && is_on_loopback(named) &&
                               is_on_loopback(configured));
}

std::string grpc_origin(std::string_view address) {
  std::string url{trim(address)};
  if (url.find("://") == std::string::npos)
    url.insert(0, "https://");
  return url.substr(0, url.find('/', url.find("://") + 3));
}

} // namespace troupe::core::hosted
