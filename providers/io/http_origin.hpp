#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "providers/io/libcurl.hpp"

namespace troupe::core::io {

/// The scheme, host and port at the start of a URL.
std::string_view origin_in(std::string_view url);

/// Decides when each request to one origin goes to libcurl, and among which
/// connections libcurl looks for one. It makes up for two of libcurl's habits:
///
/// - Once its HTTP/2 connections are full, libcurl opens another for every
///   request, although one would carry a hundred. So requests are held here
///   while enough connections are opening.
/// - libcurl walks all of a pool's connections for each request. So HTTP/1
///   connections are kept in small pools.
///
///   held --release--> connecting --note_sent--> sent
class http_origin {
public:
  explicit http_origin(bool secure) : secure_(secure) {}

  /// Takes a new request. Requests are released in the order of their ids.
  void hold(std::uint64_t id) { held_.insert(id); }

  /// Gives the next request that may go to libcurl. Call `note_sent` before the
  /// next call, if libcurl finds the request a connection at once.
  std::optional<std::uint64_t> release();

  /// Puts a released request's handle in a pool, and returns the pool's number.
  std::size_t join_pool(CURL* easy);

  /// Notes that a request has a connection, whose local port is `port`.
  void note_sent(std::uint64_t id, int port);

  /// Notes that a request could not get a connection. Those that are held are
  /// then all released, so that they do not fail one slow attempt after
  /// another.
  void note_unreachable() { owed_ = held_.size(); }

  void note_protocol(bool multiplexed) { multiplexes_ = multiplexed; }

  /// Forgets a request, which has a pool unless it was still held.
  void remove(std::uint64_t id, std::optional<std::size_t> pool);

  bool multiplexes() const { return multiplexes_; }

  /// Closes the pools that have long been unused. Returns true if the origin
  /// can be forgotten.
  bool shrink();

private:
  struct connection_pool {
    /// Null for the first pool, which is the multi handle's own.
    std::unique_ptr<CURLSH, CURLSHcode (*)(CURLSH*)> share{nullptr,
                                                           curl_share_cleanup};
    std::size_t users = 0;
    std::chrono::steady_clock::time_point last_used;
  };

  bool may_release() const;

  bool secure_;
  bool multiplexes_ = false;
  std::set<std::uint64_t> held_;
  std::set<std::uint64_t> connecting_;
  std::size_t released_ = 0; ///< Connecting or sent.
  std::size_t owed_ = 0;     ///< How many to release whatever else holds.
  /// The request that was sent last, while it lasts, and its port.
  std::uint64_t last_sent_ = 0;
  int last_port_ = 0;
  std::vector<connection_pool> pools_;
};

} // namespace troupe::core::io
