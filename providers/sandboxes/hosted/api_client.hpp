#pragma once

// One attempt at a request to a hosted service; `retry.hpp` makes more.
// Everything here blocks, so never use it on the I/O thread.

#include <map>

#include "messages/values/value.hpp"
#include "providers/io/http.hpp"
#include "providers/sandboxes/hosted/api_error.hpp"

namespace troupe::core::hosted {

struct reply {
  long status = 0;
  /// The headers and trailers, with their names in lower case.
  std::map<std::string, std::string, std::less<>> headers;
  std::string body;
  std::optional<std::chrono::milliseconds> retry_after;

  std::string header(std::string_view name) const;

  /// Returns null if the body is not JSON.
  value json() const;
};

/// Takes the body of a 2xx reply as it comes, on the thread that sent the
/// request. Returning false ends the reading.
using body_reader = std::function<bool(std::string_view)>;

/// Returns a reply of any status, or `unreached`, `unsure`, `refused` or
/// `stopped`. Without `read`, the body is kept, up to 64 MiB.
outcome<reply> send(io::http_client& http, io::http_request request,
                    const std::stop_token& stop, const body_reader& read = {});

/// What a status other than 2xx usually means, with the body's own message.
api_error error_in(const reply& refusal);

/// An HTTP API at one address.
struct client {
  io::http_client* http = nullptr;
  std::stop_token stop;
  std::string address; ///< The base URL, with no slash at its end.
  std::vector<std::string> headers;
  std::optional<io::aws_signer> signer;
  /// Classifies a failed reply. A service with meanings of its own replaces
  /// this.
  std::function<api_error(const reply&)> judge = error_in;

  /// Builds a request, which may be changed and then given to `fetch`. A `body`
  /// goes as JSON.
  io::http_request request(std::string method, std::string_view path,
                           const value& body = {}) const;

  /// Sends a request. Any status but 2xx is an error.
  outcome<reply> fetch(io::http_request request,
                       const body_reader& read = {}) const;

  /// Sends a request that not even libcurl may repeat.
  outcome<reply> fetch_once(io::http_request request) const;

  /// Builds and sends a request, and returns the reply's JSON.
  outcome<value> call(std::string method, std::string_view path,
                      const value& body = {}) const;

  /// Builds and sends a request of which only the success matters.
  outcome<void> tell(std::string method, std::string_view path,
                     const value& body = {}) const;

  /// Posts `text` as the part `file` of a form. No line of `text` may begin
  /// with `--`.
  outcome<void> post_file(std::string_view path, std::string_view text) const;
};

/// Whether any of `parts`, given in lower case, occurs in the error's message.
bool mentions(const api_error& why,
              std::initializer_list<std::string_view> parts);

} // namespace troupe::core::hosted
