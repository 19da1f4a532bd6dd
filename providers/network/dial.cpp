#include "providers/network/dial.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <netdb.h>

#include "messages/text/base64.hpp"
#include "messages/text/text.hpp"
#include "providers/io/descriptor.hpp"
#include "providers/io/network_settings.hpp"

namespace troupe::core {
namespace {

/// Stands in for a name that did not resolve, which the host's own proxy may
/// still know. libcurl must not ask again, since it could get another answer.
constexpr std::string_view no_address = "192.0.2.0";

network_address address_in(const sockaddr* raw, socklen_t size) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  ::getnameinfo(raw, size, host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
  return parse_destination(fmt::format("[{}]:{}", host.data(), port.data()))
      .value_or(network_address{});
}

std::vector<network_address> resolve(const network_address& name) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  std::vector<network_address> found;
  if (::getaddrinfo(name.host.c_str(), std::to_string(name.port).c_str(),
                    &hints, &first) != 0)
    return found;
  for (const auto* each = first; each != nullptr; each = each->ai_next)
    found.push_back(address_in(each->ai_addr, each->ai_addrlen));
  ::freeaddrinfo(first);
  return found;
}

/// What libcurl's callbacks see and learn.
struct dialling {
  static curl_socket_t open_socket(void* self, curlsocktype,
                                   curl_sockaddr* to) {
    auto& state = *static_cast<dialling*>(self);
    const auto address = address_in(&to->addr, to->addrlen);
    state.is_direct =
        std::ranges::count(state.pinned, authority_of({address.host})) > 0 &&
        address.port == state.port;
    if (address.host == no_address)
      return CURL_SOCKET_BAD;
    const int made =
        ::socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
    make_room_above(made, 64);
    return made;
  }

  static int check_stop(void* self, curl_off_t, curl_off_t, curl_off_t,
                        curl_off_t) {
    return static_cast<dialling*>(self)->stop.stop_requested() ? 1 : 0;
  }

  std::vector<std::string> pinned;
  std::uint16_t port = 0;
  std::stop_token stop;
  bool is_direct = false;
  std::array<char, CURL_ERROR_SIZE> detail{};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> resolved{
      nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> easy{curl_easy_init(),
                                              curl_easy_cleanup};
};

std::string login_header_for(const std::string& proxy) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> url{curl_url(),
                                                     curl_url_cleanup};
  curl_url_set(url.get(), CURLUPART_URL, proxy.c_str(), CURLU_GUESS_SCHEME);
  const auto part = [&](CURLUPart wanted) {
    char* text = nullptr;
    curl_url_get(url.get(), wanted, &text, CURLU_URLDECODE);
    const std::unique_ptr<char, void (*)(void*)> owned{text, curl_free};
    return std::string{text != nullptr ? text : ""};
  };
  const auto login = part(CURLUPART_USER) + ":" + part(CURLUPART_PASSWORD);
  return login == ":"
             ? ""
             : "Proxy-Authorization: Basic " + to_base64(login) + "\r\n";
}

} // namespace

result<outgoing_connection> dial(const network_address& to, bool is_a_tunnel,
                                 const network_policy& policy,
                                 const environment& host,
                                 const std::stop_token& stop) {
  const auto addresses = resolve(to);
  const auto state = std::make_shared<dialling>();
  for (const auto& address : addresses)
    if (is_public_address(address.host) || policy.lists(address))
      state->pinned.push_back(authority_of({address.host}));
  if (state->pinned.empty() && !addresses.empty())
    return fail(fmt::format("its address, {}, is not public, and is not listed "
                            "itself",
                            addresses.front().host));
  if (addresses.empty())
    state->pinned.emplace_back(no_address);
  state->port = to.port;
  state->stop = stop;

  const io::network_settings settings{host};
  const auto& proxy = settings.proxy_for(is_a_tunnel);
  CURL* easy = state->easy.get();
  if (!is_ip_address(to.host))
    state->resolved.reset(
        curl_slist_append(nullptr, fmt::format("{}:{}", authority_of(to),
                                               fmt::join(state->pinned, ","))
                                       .c_str()));
  curl_easy_setopt(easy, CURLOPT_URL, ("http://" + authority_of(to)).c_str());
  curl_easy_setopt(easy, CURLOPT_RESOLVE, state->resolved.get());
  curl_easy_setopt(easy, CURLOPT_CONNECT_ONLY, 1L);
  curl_easy_setopt(easy, CURLOPT_PROXY, proxy.c_str());
  curl_easy_setopt(easy, CURLOPT_NOPROXY, settings.no_proxy().c_str());
  curl_easy_setopt(easy, CURLOPT_HTTPPROXYTUNNEL, is_a_tunnel ? 1L : 0L);
  curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, 30L);
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, state->detail.data());
  curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, dialling::open_socket);
  curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, state.get());
  curl_easy_setopt(easy, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, dialling::check_stop);
  curl_easy_setopt(easy, CURLOPT_XFERINFODATA, state.get());
  if (const auto code = curl_easy_perform(easy); code != CURLE_OK)
    return fail(addresses.empty() && state->is_direct
                    ? "the name does not resolve"
                : state->detail[0] != '\0' ? state->detail.data()
                                           : curl_easy_strerror(code),
                fault::transient);
  // The socket is used bare, so it cannot carry TLS of libcurl's.
  if (!state->is_direct && io::is_secure(proxy))
    return fail("the host's own proxy is https://, which is not supported",
                fault::transient);
  outgoing_connection made{state};
  curl_easy_getinfo(easy, CURLINFO_ACTIVESOCKET, &made.socket);
  if (!state->is_direct && !is_a_tunnel &&
      !lowercase(proxy).starts_with("socks"))
    made.proxy_headers = login_header_for(proxy);
  return made;
}

} // namespace troupe::core
