#pragma once

// gRPC over `client`, whose address ends in the name of a service. Each call is
// one attempt, and blocks.

#include "providers/sandboxes/hosted/api_client.hpp"
#include "providers/sandboxes/hosted/grpc_envelopes.hpp"
#include "providers/sandboxes/hosted/protobuf.hpp"

namespace troupe::core::hosted {

/// Finds the detail of a failure whose type's name ends in `type`, if there is
/// one.
proto_fields grpc_detail(const reply& got, std::string_view type);

/// What a failed call usually means. A reply with no gRPC code came from a
/// proxy.
api_error grpc_error(const reply& got);

/// Takes one message. Returning false ends the reading.
using message_reader = std::function<bool(const proto_fields&)>;

/// Reads the messages of one reply.
class grpc_reading {
public:
  explicit grpc_reading(message_reader read) : read_(std::move(read)) {}

  /// Returns false once the rest of the reply is of no use.
  bool feed(std::string_view bytes);

  /// A call has succeeded if its reader ended the reading, or if the reply
  /// ended with code 0 after whole messages.
  outcome<void>
  conclude(const reply& got,
           const std::function<api_error(const reply&)>& judge) const;

private:
  message_reader read_;
  envelope_reader envelopes_;
  bool satisfied_ = false;
  std::string flaw_;
};

/// Builds a request, which may be changed and then given to `grpc_stream`.
io::http_request grpc_request(const client& api, std::string_view method,
                              const proto& message);

/// Passes each message to `read`, and returns the reply for its headers.
outcome<reply> grpc_stream(const client& api, io::http_request request,
                           message_reader read);

/// Calls a method that answers with one message.
outcome<proto_fields> grpc_call(const client& api, std::string_view method,
                                const proto& message);

} // namespace troupe::core::hosted
