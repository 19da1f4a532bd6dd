#include "providers/models/request_body.hpp"

#include <algorithm>

#include "tests/providers/models/wire/streams.hpp"
#include "tests/support/property.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

/// Encodes a request turn after turn, as a model does.
struct encoded_conversation {
  encoded_conversation(const wire_format& api, encoding_cache& shared)
      : format(api), cache(shared) {}

  const body_pieces& encode() {
    const auto tools = cache.find_tools(request.tools);
    owned_request now{request, "here", asked ? &*asked : nullptr,
                      tools ? tools->specs : nullptr};
    std::optional<request_body::earlier_turn> earlier;
    if (asked && body)
      earlier.emplace(request_body::earlier_turn{*asked, *body});
    request_body next{format,
                      {.choice = choice, .asked = now, .cache = &cache},
                      earlier ? &*earlier : nullptr,
                      tools};
    asked = std::move(now);
    return body.emplace(std::move(next)).pieces();
  }

  void add_a_call(const std::string& result) {
    request.messages.push_back(
        {speaker::assistant, share("t"), {{"c", "f", "{}"}}});
    request.messages.push_back(
        {.from = speaker::tool, .content = share(result), .answers = "c"});
  }

  const wire_format& format;
  encoding_cache& cache;
  model_choice choice{.name = "m"};
  tool_spec offered{"f", times(100, "d")};
  model_request request{
      .messages = {{speaker::system, share("s")}, {speaker::user, share("u")}},
      .tools = {&offered}};
  std::optional<owned_request> asked;
  std::optional<request_body> body;
};

std::size_t bytes_not_in(const body_pieces& known, const body_pieces& pieces) {
  std::size_t size = 0;
  for (const auto& piece : pieces)
    size += std::ranges::count(known, piece) == 0 ? piece->size() : 0;
  return size;
}

} // namespace

BOOST_AUTO_TEST_SUITE(a_conversation_s_body)

BOOST_AUTO_TEST_CASE(is_what_a_fresh_one_would_be_after_any_edits) {
  for (const auto* format : wire_formats)
    for_all([format](const std::vector<std::uint8_t>& edits) {
      encoding_cache cache;
      encoded_conversation talk{*format, cache};
      auto& request = talk.request;
      auto& all = request.messages;
      for (const auto edit :
           std::span{edits}.first(std::min<std::size_t>(edits.size(), 12))) {
        const std::size_t detail = edit / 10;
        const auto at = all.empty() ? 0 : detail % all.size();
        const auto kind = edit % 10;
        if (kind < 2 || all.empty())
          talk.add_a_call("r");
        else if (kind == 2)
          all.push_back({static_cast<speaker>(detail % 3), share("more")});
        else if (kind == 3)
          all[at].content = share(detail % 2 == 0 ? "cut" : "");
        else if (kind == 4)
          all[at].content.append({share("QQ=="), image_format::png});
        else if (kind == 5)
          all.resize(at);
        else if (kind == 6 && !all[at].calls.empty())
          all[at].calls.front().arguments = R"({"a":1})";
        else if (kind == 7)
          talk.offered.description += "e";
        else if (kind == 8)
          request.choice = static_cast<tool_choice>(detail % 3);
        else
          request.output_schema = share({{"maxItems", detail}});
        const auto sent = joined(talk.encode());
        RC_ASSERT(is_json_object(sent));
        RC_ASSERT(sent == encoded(*format, {talk.choice, {request, "here"}}));
      }
    });
}

BOOST_AUTO_TEST_CASE(encodes_only_what_a_turn_adds) {
  for (const auto* format : wire_formats) {
    encoding_cache cache;
    encoded_conversation talk{*format, cache};
    for (int turn = 0; turn < 5; ++turn) {
      const auto before = talk.encode();
      talk.add_a_call(times(1000, "r"));
      BOOST_TEST(bytes_not_in(before, talk.encode()) < 1400U);
    }
  }
}

BOOST_AUTO_TEST_CASE(keeps_a_history_whose_last_prompt_is_always_replaced) {
  encoding_cache cache;
  encoded_conversation talk{chat_format, cache};
  auto& all = talk.request.messages;
  for (int step = 0; step < 20; ++step) {
    const auto before = talk.encode();
    all.back().content = share(times(1000, "h"));
    all.push_back({speaker::assistant, share("a")});
    all.push_back({speaker::user, share("next")});
    // The exchange before is encoded once more, apart from the prompt.
    BOOST_TEST(bytes_not_in(before, talk.encode()) < 2400U);
  }
}

BOOST_AUTO_TEST_CASE(shares_tools_and_long_texts_with_other_branches) {
  for (const auto* format : wire_formats) {
    encoding_cache cache;
    const auto shown_to_all = share(times(5000, "line\n"));
    encoded_conversation one{*format, cache};
    encoded_conversation other{*format, cache};
    for (auto* branch : {&one, &other}) {
      branch->offered.description = times(2000, "d");
      branch->request.messages.back().content.append({shown_to_all});
    }
    const auto first = one.encode();
    BOOST_TEST(bytes_not_in(first, other.encode()) < 400U);
  }
}

BOOST_AUTO_TEST_SUITE_END()
