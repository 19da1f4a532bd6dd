// Fuzzes what a sandbox or a server may send to the host's proxy.

#include "providers/network/proxy_request.hpp"
#include "providers/network/proxy_response.hpp"
#include "tests/fuzz/fuzzing.hpp"

using namespace troupe::core;
using namespace troupe::core::fuzz;

namespace {

/// A host's own proxy reads the request again, and must find the same one.
void check_sent_on(const proxy_request& first, const std::string& body) {
  const auto head = first.head(true, "");
  require(head.find("\r\n\r\n") == head.size() - 4, "the head ends only once");
  proxy_request second;
  if (!second.feed(head + body))
    return;
  require(second.destination() != nullptr &&
              authority_of(*second.destination()) ==
                  authority_of(*first.destination()),
          "what is sent on names the host that was checked");
  require(second.take_body() == body, "no second request is sent on");
}

void check_answer(std::string_view text) {
  const auto passed = [](const auto& pieces) {
    proxy_response answer;
    std::string all;
    for (const auto piece : pieces)
      all += piece.empty() ? "" : answer.feed(std::string{piece});
    return all + answer.feed("");
  };
  const auto whole = passed(std::array{text});
  require(whole == text || whole.starts_with("HTTP/"),
          "what is not HTTP passes unchanged");
  require(whole == passed(in_chunks(text)), "reads may be cut anywhere");
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data,
                                      std::size_t size) {
  const auto text = as_text(data, size);
  if (const auto rule = host_rule::parse(text)) {
    const auto again = host_rule::parse(rule->written());
    require(again && again->written() == rule->written(),
            "an entry has one spelling");
  }
  check_answer(text);
  proxy_request request;
  for (const auto piece : in_chunks(text))
    if (!request.feed(std::string{piece}))
      return 0;
  const auto body = request.take_body();
  require(text.find(body) != text.npos, "no body is invented");
  const auto* to = request.destination();
  if (to == nullptr)
    return 0;
  require(to->port != 0 &&
              to->host.find_first_not_of(
                  "abcdefghijklmnopqrstuvwxyz0123456789-_.:") == text.npos,
          "a destination is safe to show and to resolve");
  if (!request.is_a_tunnel())
    check_sent_on(request, body);
  return 0;
}
