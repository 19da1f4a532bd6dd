#pragma once

// gRPC over `client`, whose address ends in the name of a service. Each call is
// one attempt, and blocks.

#include "providers/sandboxes/hosted/api_client.hpp"
#include "providers/sandboxes/hosted/grpc_envelopes.hpp"
#include "providers/sandboxes/hosted/protobuf.hpp"

namespace troupe::core::hosted {

/// The detail of a failure whose type's name ends in `type`, if there is one.
proto_fields grpc_detail(const reply& got, std::string_view type);

/// What a failed call usually means. Without a code, the answer was a proxy's.
api_error grpc_error(const reply& got);

/// False means that it has heard enough.
using message_reader = std::function<bool(const proto_fields&)>;

/// Follows one reply.
class grpc_reading {
public:
  explicit grpc_reading(message_reader read) : read_(std::move(read)) {}

  /// False once the rest is of no use.
  bool feed(std::string_view bytes);

  /// A call has succeeded if its reader had heard enough, or if it ended with
  /// code 0 after whole messages.
  outcome<void>
  conclude(const reply& got,
           const std::function<api_error(const reply&)>& judge) const;

private:
  message_reader read_;
  envelope_reader envelopes_;
  bool satisfied_ = false;
  std::string flaw_;
};

/// To be changed, and then given to `grpc_stream`.
io::http_request grpc_request(const client& api, std::string_view method,
                              const proto& message);

/// Gives the reply for the sake of its headers.
outcome<reply> grpc_stream(const client& api, io::http_request request,
                           message_reader read);

/// For a method that answers with one message.
outcome<proto_fields> grpc_call(const client& api, std::string_view method,
                                const proto& message);

} // namespace troupe::core::hosted
