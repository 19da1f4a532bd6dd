#pragma once

#include "providers/models/wire_format.hpp"
#include "tests/support/checks.hpp"

namespace troupe::core::test {

/// A request with two messages and the tools `f`, `g` and `list_files`.
const owned_request& usual_question();

/// The whole body of a request.
std::string encoded(const wire_format& format, request_terms terms);
std::string joined(const body_pieces& pieces);

model_result read(const wire_format& format,
                  const std::vector<std::string_view>& pieces);

/// Summarises a reply as `text<id name arguments> +input/output/cached`, and a
/// failure as `retry: why` or the like.
std::string summary(const model_result& reply);

/// The summary of a stream, which must be the same wherever the stream is
/// split, and when it comes byte by byte.
std::string meaning(const wire_format& format, std::string_view stream);

/// The provider state of the reply that a stream holds, as JSON.
std::string state_after(const wire_format& format, std::string_view stream);

inline std::string data(const std::string& json) {
  return "data: " + json + "\n\n";
}

/// An event that has its type both as its name and in its data.
inline std::string event(const std::string& type,
                         const std::string& fields = "") {
  return "event: " + type + "\n" +
         data(R"({"type":")" + type + (fields.empty() ? "\"" : "\",") + fields +
              "}");
}

} // namespace troupe::core::test
