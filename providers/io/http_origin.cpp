#include "providers/io/http_origin.hpp"

#include <algorithm>

namespace troupe::core::io {
namespace {

/// libcurl's own limit, and the least that RFC 9113 advises a server to allow.
constexpr std::size_t streams_of_a_connection = 100;

constexpr std::size_t connections_of_a_pool = 64;

/// libcurl does not reuse a connection that has been idle for longer.
constexpr std::chrono::seconds longest_unused{118};

} // namespace

std::string_view origin_in(std::string_view url) {
  const auto slashes = url.find("//");
  return url.substr(
      0, url.find_first_of("/?#", slashes == url.npos ? 0 : slashes + 2));
}

bool http_origin::may_release() const {
  if (!secure_ || owed_ > 0 || connecting_.empty())
    return true;
  if (multiplexes_)
    return connecting_.size() * streams_of_a_connection <
           connecting_.size() + held_.size();
  // The first connection may turn out to carry them all. But if a request needs
  // a new connection while another has one, the server takes one at a time.
  return released_ > 1;
}

std::optional<std::uint64_t> http_origin::release() {
  if (held_.empty())
    owed_ = 0;
  if (held_.empty() || !may_release())
    return std::nullopt;
  owed_ -= owed_ > 0 ? 1 : 0;
  ++released_;
  return *connecting_.insert(held_.extract(held_.begin())).position;
}

std::size_t http_origin::join_pool(CURL* easy) {
  auto pool = std::ranges::find_if(pools_, [this](const connection_pool& each) {
    return multiplexes_ || each.users < connections_of_a_pool;
  });
  if (pool == pools_.end()) {
    pool = pools_.emplace(pool);
    if (pool != pools_.begin()) {
      pool->share.reset(curl_share_init());
      curl_share_setopt(pool->share.get(), CURLSHOPT_SHARE,
                        CURL_LOCK_DATA_CONNECT);
    }
  }
  ++pool->users;
  if (pool->share)
    curl_easy_setopt(easy, CURLOPT_SHARE, pool->share.get());
  return static_cast<std::size_t>(pool - pools_.begin());
}

void http_origin::note_sent(std::uint64_t id, int port) {
  connecting_.erase(id);
  // libcurl names the protocol only once a reply begins, which may take a model
  // minutes. Two requests on one connection show it sooner.
  if (secure_ && last_sent_ != 0 && last_sent_ != id && last_port_ == port)
    multiplexes_ = true;
  last_sent_ = id;
  last_port_ = port;
}

void http_origin::remove(std::uint64_t id, std::optional<std::size_t> pool) {
  if (!pool) {
    held_.erase(id);
    return;
  }
  connecting_.erase(id);
  --released_;
  if (last_sent_ == id)
    last_sent_ = 0;
  if (auto& left = pools_[*pool]; --left.users == 0)
    left.last_used = std::chrono::steady_clock::now();
}

bool http_origin::shrink() {
  const auto limit = std::chrono::steady_clock::now() - longest_unused;
  while (!pools_.empty() && pools_.back().users == 0 &&
         pools_.back().last_used < limit)
    pools_.pop_back();
  return pools_.empty() && held_.empty();
}

} // namespace troupe::core::io
