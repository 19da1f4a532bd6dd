#pragma once

// One request of the HTTP client, and libcurl's callbacks for it.

#include <array>
#include <chrono>
#include <memory>
#include <optional>
#include <vector>

#include "providers/io/http.hpp"
#include "providers/io/libcurl.hpp"

namespace troupe::core::io {

class http_origin;

/// What the transfers' callbacks tell the client, which may not act on it until
/// libcurl has returned.
struct transfer_news {
  /// Counts the client's calls to libcurl.
  std::uint64_t wake_up = 0;
  /// In this wake-up, bytes came for a reply that must not lag.
  bool is_urgent = false;
  /// When the newest of the replies that trickled in this wake-up was
  /// requested.
  std::optional<std::chrono::steady_clock::time_point> trickling_since;
  /// The requests that have found a connection, with its local port.
  std::vector<std::pair<std::uint64_t, int>> sent;
};

class http_transfer {
public:
  using clock = std::chrono::steady_clock;

  /// `on_idle` is called when the idle limit may have passed. See `is_silent`.
  http_transfer(event_loop& owner, std::uint64_t number, http_request asked,
                std::shared_ptr<http_receiver> taker, transfer_news& news,
                std::function<void()> on_idle);

  /// Makes libcurl's handle. Its buffers are small if the client is `crowded`.
  CURL* open(bool crowded);

  /// Null until `open`.
  CURL* easy() const { return easy_.get(); }

  /// True if the idle limit has passed. If not, `on_idle` will be called again.
  bool is_silent();

  bool is_uploading() const;

  /// True once the reply has come in several separate reads.
  bool trickles() const { return wake_ups_ > 3; }

  /// Words a failure of libcurl's. Gives nothing for success.
  std::optional<error> explain(CURLcode code) const;

  http_outcome conclude(std::optional<error> broken);

  const std::uint64_t id;
  const clock::time_point began = clock::now();
  http_request request;
  std::shared_ptr<http_receiver> receiver;
  http_origin* origin = nullptr;   ///< Null if it has a connection of its own.
  std::optional<std::size_t> pool; ///< Its number in `origin`.

private:
  void configure_body();
  void wait_for(std::chrono::milliseconds limit);
  void note_bytes();
  std::size_t copy_body(char* into, std::size_t room);

  static std::size_t on_header(char*, std::size_t, std::size_t, void* self);
  static std::size_t on_body(char*, std::size_t, std::size_t, void* self);
  static std::size_t on_upload(char*, std::size_t, std::size_t, void* self);
  static int on_rewind(void* self, curl_off_t offset, int whence);
  static curl_socket_t on_new_socket(void* self, curlsocktype, curl_sockaddr*);
  static int on_sending(void* self, char*, char*, int, int port);

  transfer_news& news_;
  http_outcome outcome_;
  bool satisfied_ = false;
  bool lacks_descriptors_ = false;
  int sendings_ = 0;
  std::size_t body_size_ = 0;
  /// The next byte to upload. Piece 0 is `request.body`.
  std::size_t piece_ = 0;
  std::size_t offset_ = 0;
  /// The last wake-ups that brought any bytes, and any content.
  std::uint64_t last_wake_up_ = 0;
  std::uint64_t last_progress_ = 0;
  std::size_t wake_ups_ = 0;
  /// The timer is not moved for each chunk, so it may be due before the limit.
  clock::time_point limit_;
  clock::time_point timer_due_ = clock::time_point::max();
  timer idle_;
  std::array<char, CURL_ERROR_SIZE> detail_{};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{
      nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> easy_{nullptr, curl_easy_cleanup};
};

/// True if the request must not share its connection, or leave it for reuse.
bool needs_own_connection(const http_request& request);

} // namespace troupe::core::io
