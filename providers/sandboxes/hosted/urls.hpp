#pragma once

// Reads, builds and checks the addresses of hosted services.

#include <string>
#include <string_view>

namespace troupe::core::hosted {

/// The host in lower case, or empty text if `url` is malformed.
std::string host_of_url(const std::string& url);

/// Encodes text as one part of a path or of a query.
std::string url_encoded(std::string_view text);
std::string percent_decoded(const std::string& text);

/// Whether credentials may go to an address that a service has `named`: over
/// TLS, or on loopback if the `configured` address is there too.
bool may_carry_keys(const std::string& named, const std::string& configured);

/// `address` as gRPC clients read it: `https` unless it says otherwise, and
/// with no path.
std::string grpc_origin(std::string_view address);

} // namespace troupe::core::hosted
