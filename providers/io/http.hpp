#pragma once

#include <optional>
#include <string>
#include <vector>

#include "providers/io/environment.hpp"
#include "providers/io/event_loop.hpp"

namespace troupe::core::io {

/// What libcurl needs to sign a request with AWS Signature Version 4. A session
/// token is an ordinary header, `x-amz-security-token`.
struct aws_signer {
  std::string region;
  std::string service;
  std::string key_id;
  std::string secret;
};

struct http_request {
  std::string url;
  std::vector<std::string> headers;
  std::string body;
  /// The longest wait for the next bytes of the reply.
  std::chrono::milliseconds idle_limit = std::chrono::minutes{10};
  /// Takes its place until the first bytes of the body.
  std::optional<std::chrono::milliseconds> first_limit;
  std::string method = "POST"; ///< A GET or a DELETE has no body.
  /// curl sends a request again if a reused connection turns out to be dead,
  /// though the server may have acted on it. This one gets a new connection.
  bool at_most_once = false;
  /// This one may reuse a connection, and fails where curl would send it again.
  bool never_resent = false;
  std::optional<aws_signer> signer;
  /// HTTP/2 even in cleartext, as gRPC needs.
  bool http2 = false;
  /// Our half of an HTTP/2 stream stays open after the body. curl may then miss
  /// the end of the reply, so cancel the request on its last message. A gRPC
  /// status also ends it, since a refusal has no message.
  ///
  /// A server that ends such a stream resets it, and libcurl 7.88 and 8.0 drop
  /// whatever came in one read with the reset: a last message, or a refusal.
  bool stays_open = false;
};

struct http_outcome {
  long status = 0; ///< Zero if no reply began.
  std::optional<std::chrono::milliseconds> retry_after;
  /// Set if the transfer did not reach its end.
  std::optional<error> broken;
  /// No byte of the request left this machine, so it is safe to repeat.
  bool unsent = false;
};

/// Takes one reply, on the I/O thread.
class http_receiver {
public:
  enum class next : std::uint8_t {
    more,
    /// These bytes said nothing, so the idle limit goes on running.
    still_waiting,
    /// The rest is only read so that the connection can be used again.
    satisfied,
    abandon,
  };

  virtual ~http_receiver() = default;

  /// Each header of the reply, and each trailer. The name is in lower case.
  virtual void header(std::string_view /*name*/, std::string_view /*text*/) {}

  virtual next receive(long status, std::string_view bytes) = 0;

  /// A request to make in place of finishing. Its reply comes here too, and
  /// the first one's cancellation withdraws it.
  virtual std::optional<http_request> follow_up(const http_outcome&) {
    return std::nullopt;
  }

  /// Called once, unless the request is cancelled.
  virtual void finish(http_outcome outcome) = 0;
};

/// HTTP over libcurl's multi interface, with connections kept for reuse.
/// Redirects are not followed, so a key goes only where it was sent.
class http_client {
public:
  /// Takes proxies and certificates from `host`, as the curl program would.
  http_client(event_loop& owner, const environment& host);
  ~http_client();

  /// May be called on any thread.
  cancellation post(http_request request,
                    std::shared_ptr<http_receiver> receiver);

private:
  class transfers;

  event_loop& loop_;
  std::shared_ptr<transfers> transfers_;
  std::atomic<std::uint64_t> last_id_ = 0;
};

} // namespace troupe::core::io
