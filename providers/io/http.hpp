#pragma once

// The HTTP client for models, MCP servers and hosted sandboxes.

#include <memory>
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
  /// If set, this replaces `idle_limit` until the first bytes of the body
  /// arrive.
  std::optional<std::chrono::milliseconds> first_limit;
  std::string method = "POST"; ///< A GET or a DELETE has no body.
  /// libcurl sends a request again if a reused connection turns out to be dead,
  /// although the server may have acted on the request. This flag prevents that
  /// by using a new connection.
  bool at_most_once = false;
  /// With this flag, the request may reuse a connection, but fails where
  /// libcurl would send it again.
  bool never_resent = false;
  std::optional<aws_signer> signer;
  /// Uses HTTP/2 even in cleartext, as gRPC needs.
  bool http2 = false;
  /// Keeps our half of an HTTP/2 stream open after the body. libcurl may then
  /// miss the end of the reply, so cancel the request on its last message. A
  /// gRPC status also ends the request, since a refusal has no message.
  ///
  /// A server that ends such a stream resets it. libcurl 7.88 and 8.0 drop
  /// whatever came in the same read as the reset: a last message, or a refusal.
  bool stays_open = false;
  /// The rest of the body, which follows `body`. The pieces are sent from where
  /// they lie, so requests can share them. None may be null.
  std::vector<std::shared_ptr<const std::string>> pieces;
  /// Says that only the end of the reply is urgent. While many such replies
  /// trickle in, the client reads them together, a little late.
  bool may_lag = false;
};

inline constexpr std::string_view no_descriptors =
    "troupe has run out of file descriptors";

struct http_outcome {
  /// Whether this process is to blame, and not the server or the network.
  bool lacked_descriptors() const {
    return broken && broken->message.starts_with(no_descriptors);
  }

  long status = 0; ///< Zero if no reply began.
  std::optional<std::chrono::milliseconds> retry_after;
  /// Set if the transfer did not reach its end.
  std::optional<error> broken;
  /// True if no byte of the request left this machine, so that repeating it is
  /// safe.
  bool unsent = false;
};

/// Receives one reply, on the I/O thread.
class http_receiver {
public:
  enum class next : std::uint8_t {
    more,
    /// The bytes carried no content, so the idle limit keeps running.
    still_waiting,
    /// The rest of the reply is read only so that the connection can be reused.
    satisfied,
    abandon,
  };

  virtual ~http_receiver() = default;

  /// Receives each header and trailer of the reply. The name is in lower case.
  virtual void header(std::string_view /*name*/, std::string_view /*text*/) {}

  virtual next receive(long status, std::string_view bytes) = 0;

  /// May return a further request to make in place of finishing. That request's
  /// reply comes to this receiver too, and the first request's cancellation
  /// covers it.
  virtual std::optional<http_request> follow_up(const http_outcome&) {
    return std::nullopt;
  }

  /// The client calls this once, unless the request is cancelled.
  virtual void finish(http_outcome outcome) = 0;
};

/// An HTTP client on libcurl's multi interface, which keeps connections for
/// reuse. Redirects are not followed, so a key goes only where it was sent.
class http_client {
public:
  /// Takes proxies and certificates from `host`, as the curl program would.
  http_client(event_loop& owner, const environment& host);
  ~http_client();

  /// Starts a request. Any thread may call this.
  cancellation post(http_request request,
                    std::shared_ptr<http_receiver> receiver);

private:
  class transfers;

  event_loop& loop_;
  std::shared_ptr<transfers> transfers_;
  std::atomic<std::uint64_t> last_id_ = 0;
};

} // namespace troupe::core::io
