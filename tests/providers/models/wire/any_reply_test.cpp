#include <fmt/format.h>

#include "messages/text/text.hpp"
#include "providers/models/json_writer.hpp"
#include "tests/providers/models/wire/streams.hpp"
#include "tests/support/property.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(a_reply_in_any_format)

namespace {

std::size_t below(std::size_t limit) {
  return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, limit));
}

std::vector<std::string_view> shredded(std::string_view rest,
                                       std::size_t longest) {
  std::vector<std::string_view> pieces;
  for (; !rest.empty(); rest.remove_prefix(pieces.back().size()))
    pieces.push_back(rest.substr(0, 1 + below(longest)));
  return pieces;
}

std::string json(std::string_view text) {
  return to_json(value(text));
}

/// How each format writes each part. `{0}` is an index, `{1}` a JSON string.
struct spelling {
  const wire_format* format;
  const char* text;
  const char* call;
  const char* arguments;
  const char* ending;
};

const std::array<spelling, 3> spellings{{
    {&chat_format, R"({{"choices":[{{"delta":{{"content":{1}}}}}]}})",
     R"({{"choices":[{{"delta":{{"tool_calls":[{{"index":{0},"id":{1},"function":{{"name":"f"}}}}]}}}}]}})",
     R"({{"choices":[{{"delta":{{"tool_calls":[{{"index":{0},"function":{{"arguments":{1}}}}}]}}}}]}})",
     R"({{"choices":[{{"finish_reason":"stop"}}]}})"},
    {&responses_format,
     R"({{"type":"response.output_text.delta","output_index":{0},"delta":{1}}})",
     R"({{"type":"response.output_item.added","output_index":{0},"item":{{"type":"function_call","call_id":{1},"name":"f"}}}})",
     R"({{"type":"response.function_call_arguments.delta","output_index":{0},"delta":{1}}})",
     R"({{"type":"response.completed","response":{{}}}})"},
    {&messages_format,
     R"({{"type":"content_block_delta","index":{0},"delta":{{"type":"text_delta","text":{1}}}}})",
     R"({{"type":"content_block_start","index":{0},"content_block":{{"type":"tool_use","id":{1},"name":"f"}}}})",
     R"({{"type":"content_block_delta","index":{0},"delta":{{"type":"input_json_delta","partial_json":{1}}}}})",
     R"({{"type":"message_delta","delta":{{"stop_reason":"end_turn"}}}})"},
}};

/// A reply of random text and calls, in random fragments, with random line ends
/// and comments.
struct random_reply {
  explicit random_reply(const spelling& spelt) {
    const std::string line_end = *rc::gen::element("\n", "\r\n", "\r");
    const auto add = [&](const char* pattern, std::size_t index,
                         std::string_view part) {
      if (below(4) == 0)
        stream.append(": waiting").append(line_end);
      stream +=
          "data: " + fmt::format(fmt::runtime(pattern), index, json(part));
      complete_at = stream.size();
      stream.append(line_end).append(line_end);
    };
    for (auto count = below(4); count > 0; --count) {
      const auto part = valid_utf8(*rc::gen::arbitrary<std::string>());
      add(spelt.text, 0, part);
      expected += part;
    }
    for (std::size_t index = 1, count = below(4); index <= count; ++index) {
      const auto id = fmt::format("c{}", index);
      const auto arguments = fmt::format(R"({{"n":{},"o":{{}}}})", below(3));
      add(spelt.call, index, id);
      for (const auto part : shredded(arguments, 9))
        add(spelt.arguments, index, part);
      expected += fmt::format("<{} f {}>", id, arguments);
    }
    add(spelt.ending, 0, "");
  }

  std::string stream;
  std::string expected;
  std::size_t complete_at = 0;
};

} // namespace

BOOST_AUTO_TEST_CASE(means_what_was_sent_however_it_is_split) {
  for (const auto& spelt : spellings)
    for_all([&] {
      const random_reply sent{spelt};
      const std::size_t longest = *rc::gen::element(1U, 40U, 400U);
      RC_ASSERT(summary(read(*spelt.format, shredded(sent.stream, longest))) ==
                sent.expected);
    });
}

BOOST_AUTO_TEST_CASE(has_the_same_events_however_its_lines_end_or_are_split) {
  const auto events_in = [](const std::vector<std::string_view>& pieces) {
    std::string seen;
    sse_parser parser{[&](std::string_view data) {
      seen += fmt::format("<{}|{}>", parser.name(), data);
    }};
    // Each piece is gone once it has been fed, as the network's are.
    for (const auto piece : pieces) {
      std::string passing{piece};
      parser.feed(passing);
      passing.assign(passing.size(), '?');
    }
    parser.finish();
    return seen;
  };
  for_all([&] {
    std::string plain;
    std::string mixed;
    for (auto count = below(12); count > 0; --count) {
      const std::string line = *rc::gen::element(
          "", "", "data: {}", "data:a", "data:", "event: e", "error: x", ": c");
      const bool may_join = line.empty() && mixed.ends_with('\r');
      plain += line + "\n";
      mixed += line + (may_join ? "\r" : *rc::gen::element("\n", "\r\n", "\r"));
    }
    RC_ASSERT(events_in(shredded(mixed, 1 + below(30))) == events_in({plain}));
  });
}

BOOST_AUTO_TEST_CASE(means_the_same_whether_or_not_its_events_look_alike) {
  const std::string padding = R"(,"sequence_number": 12,"obfuscation":"xy"})";
  for (const auto& spelt : spellings)
    for_all([&] {
      std::string alike;
      std::string unlike;
      for (std::size_t count = 0; count < 5; ++count) {
        auto each = fmt::format(
            fmt::runtime(spelt.text), 0,
            json(*rc::gen::element("a", "", "é", "\n", "text", "content")));
        each.replace(each.size() - 1, 1, padding);
        if (below(4) == 0)
          each.replace(
              below(each.size()), below(2),
              *rc::gen::element("", "0", "7", "\"", "\\", "\xff", "\t"));
        alike += test::data(each);
        // No two neighbours have the same opening, so each one is parsed.
        unlike += test::data(each.insert(1, count + 1, ' '));
      }
      const auto ending = data(fmt::format(fmt::runtime(spelt.ending)));
      RC_ASSERT(summary(read(*spelt.format, {alike, ending})) ==
                summary(read(*spelt.format, {unlike, ending})));
    });
}

BOOST_AUTO_TEST_CASE(needs_no_parser_for_an_event_like_the_last) {
  event_pattern pattern;
  pattern.learn(R"({"sequence_number":9,"delta":"a","obfuscation":"x"})",
                "delta");
  BOOST_TEST(
      pattern.text_in(R"({"sequence_number":10,"delta":"bé","obfuscation":""})")
          .value_or("parsed") == "bé");
  const auto* twice = R"({"x":{"delta":"a"},"delta":"b"})";
  pattern.learn(twice, "delta");
  BOOST_TEST(!pattern.text_in(twice));
}

BOOST_AUTO_TEST_CASE(is_retried_wherever_it_is_cut) {
  for (const auto& spelt : spellings)
    for_all([&] {
      const random_reply sent{spelt};
      const auto start = sent.stream.substr(0, below(sent.complete_at));
      RC_ASSERT(summary(read(*spelt.format, {start})).starts_with("retry"));
    });
}

BOOST_AUTO_TEST_CASE(with_a_field_of_any_wrong_type_is_read_without_throwing) {
  for (const auto& spelt : spellings)
    for (const auto* pattern :
         {spelt.text, spelt.call, spelt.arguments, spelt.ending}) {
      const auto good =
          value::parse(fmt::format(fmt::runtime(pattern), 0, json("x")));
      const auto leaves = good.flatten();
      for (const auto& leaf : leaves.items())
        for (value::json_pointer at{leaf.key()}; !at.empty(); at.pop_back())
          for (const auto* wrong :
               {"null", "-1.5", "true", "\"s\"", "[[]]", "{}"}) {
            auto bad = good;
            bad[at] = value::parse(wrong);
            BOOST_CHECK_NO_THROW(
                read(*spelt.format,
                     {data(to_json(bad)),
                      data(fmt::format(fmt::runtime(spelt.ending)))}));
          }
    }
}

BOOST_AUTO_TEST_CASE(that_is_a_refusal_fails_in_the_model_s_words) {
  const auto* expected = "fail: it refused to answer: No way.";
  BOOST_TEST(
      meaning(
          chat_format,
          data(R"({"choices":[{"delta":{"refusal":"No "}}]})") +
              data(
                  R"({"choices":[{"delta":{"refusal":"way."},"finish_reason":"stop"}]})")) ==
      expected);
  BOOST_TEST(meaning(responses_format,
                     event("response.refusal.delta", R"("delta":"No way.")") +
                         event("response.completed")) == expected);
  BOOST_TEST(
      meaning(
          responses_format,
          R"({"object":"response","output":[{"type":"message","content":[{"type":"refusal","refusal":"No way."}]}]})") ==
      expected);
  BOOST_TEST(
      meaning(
          messages_format,
          R"({"type":"message","stop_reason":"refusal","content":[{"type":"text","text":"No way."}]})") ==
      expected);
}

BOOST_AUTO_TEST_CASE(that_a_filter_stopped_fails_however_that_is_spelt) {
  const auto ending_with = [](const std::string& fields) {
    return meaning(
        chat_format,
        data(R"({"choices":[{"delta":{"content":"half"},)" + fields + "}]}") +
            data(R"({"choices":[{"finish_reason":"stop"}]})"));
  };
  for (const std::string why :
       {"content_filter: RECITATION", "SAFETY", "PROHIBITED_CONTENT",
        "guardrail_intervened", "LANGUAGE"})
    for (const auto* name : {"finish_reason", "native_finish_reason"})
      BOOST_TEST(ending_with(json(name) + ":" + json(why)) ==
                 "fail: the server's content filter stopped the reply (" +
                     lowercase(why) + ") after: half");
  BOOST_TEST(ending_with(R"("finish_reason":"eos")") == "half");
}

BOOST_AUTO_TEST_CASE(gives_the_model_and_the_cost_that_it_names) {
  const std::string usage =
      R"("model":"m-1","usage":{"cost":0.5,"is_byok":true,"cost_details":{"upstream_inference_cost":2}}})";
  for (const auto& [format, start] :
       {std::pair{&chat_format, R"({"choices":[{"message":{"content":"a"}}],)"},
        {&responses_format, R"({"object":"response",)"},
        {&messages_format,
         R"({"type":"message","stop_reason":"end_turn","content":[],)"}}) {
    const auto reply = read(*format, {start + usage}).value();
    BOOST_TEST(reply.served_by == "m-1");
    BOOST_TEST(reply.usage.cost.value_or(0) == 2.5);
  }
}

BOOST_AUTO_TEST_CASE(is_given_up_once_it_is_too_large) {
  const std::string filler(1 << 20, 'x');
  for (const auto& spelt : spellings)
    for (const auto* opening : {"data: ", "{"}) {
      const auto reader = spelt.format->read(usual_question());
      reader->feed(opening);
      for (std::size_t sent = 0; sent < largest_reply; sent += filler.size())
        reader->feed(filler);
      BOOST_TEST(reader->failed());
      BOOST_TEST(summary(reader->finish()) == "fail: its reply is over 8 MiB");
    }
}

BOOST_AUTO_TEST_CASE(is_given_up_once_it_has_too_many_calls) {
  for (const auto& spelt : spellings) {
    std::string stream;
    for (std::size_t index = 0; index <= most_calls; ++index)
      stream += data(fmt::format(fmt::runtime(spelt.call), index, json("")));
    BOOST_TEST(
        has(summary(read(*spelt.format, {stream})), "over 1000 tool calls"));
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_CASE(any_bytes_are_written_as_a_valid_json_string) {
  for_all([](const std::string& bytes) {
    body_pieces written;
    json_writer{written, 0}.quoted("a").extend(bytes).flush();
    RC_ASSERT(to_text(value::parse(joined(written))) ==
              "a" + valid_utf8(bytes));
  });
}
