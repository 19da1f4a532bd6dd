#include "flows/answer.hpp"

#include "flows/judgement.hpp"
#include "tests/support/checks.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

struct answer_reading {
  void require(std::string_view schema) {
    asked.output_schema = share(parse_json(schema).value());
    asked.output_checker = json_schema::compile(*asked.output_schema).value();
  }

  /// Returns the step's output, or `!` and why there is none.
  std::string read(std::string text) const {
    const auto found = read_answer(
        {.text = std::move(text)},
        {asked, [](std::string_view name) { return name == "write_file"; },
         [this](std::string_view part) {
           return prompt.find(part) != std::string::npos;
         }});
    return found ? text_of(found->text) : "!" + found.error().why;
  }

  steps::ask asked{.agent = std::make_shared<const agent>()};
  std::string prompt;
};

constexpr std::string_view score_schema =
    R"({"type": "object", "properties": {"score": {"type": "integer"}},
        "required": ["score"]})";

std::string verdict_of(std::string_view reply) {
  const auto read = read_judgement(reply);
  return !read ? "unclear" : read->approved ? "yes" : "no";
}

} // namespace

BOOST_FIXTURE_TEST_SUITE(a_final_reply, answer_reading)

BOOST_AUTO_TEST_CASE(gives_the_json_that_fits) {
  require(score_schema);
  for (const auto* reply :
       {R"( {"score": 4} )", R"(As [1] shows, it is {"score": 4}.)",
        "Here:\n```json\n{\"score\": 4}\n```\nDone.",
        R"(Not {"rating": 1} but {"score": 4}, in [0, 10) as {asked})",
        "Like {\"score\": 0}:\n{\"score\": 4}",
        "{\"score\": \"fo\n```json\n{\"score\": 4}\n```",
        R"(<think>{"score": 1}?</think>{"score": 4})"})
    BOOST_TEST(read(reply) == R"({"score": 4})");
}

BOOST_AUTO_TEST_CASE(never_gives_a_piece_of_broken_json) {
  require(score_schema);
  for (const auto* reply :
       {R"({"best": {"score": 4}, "rest": [{"sco)", R"([1, {"score": 4}, )",
        R"(So: {best: {"score": 4}})", R"({"best": {"score": 4},})",
        "```json\n{\"all\": [\n{\"score\": 4}\n,"})
    BOOST_TEST(has(read(reply), "is malformed or cut off"));
  BOOST_TEST(has(read(R"({"best": {"score": 4}})"), "score"));
  BOOST_TEST(read(R"({"best": {"score": 4}})").starts_with('!'));
}

BOOST_AUTO_TEST_CASE(never_gives_an_example_for_an_answer_that_is_wrong) {
  require(score_schema);
  const std::string example = "For example {\"score\": 0}. Mine:\n";
  BOOST_TEST(has(read(example + R"({"score": "high"})"), "must be an integer"));
  BOOST_TEST(has(read(example + R"({"score": 7, "why": "it)"), "cut off"));
  BOOST_TEST(read("It is {\"score\": 4}, from:\n{\"id\": 1}") ==
             R"({"score": 4})");
}

BOOST_AUTO_TEST_CASE(is_not_guessed_at_if_two_values_fit) {
  require(score_schema);
  BOOST_TEST(has(read(R"(Either {"score": 4} or {"score": 5})"),
                 "more than one JSON value"));
}

BOOST_AUTO_TEST_CASE(never_gives_a_footnote_for_a_list) {
  require(R"({"type": "array", "items": {"type": "integer"}})");
  BOOST_TEST(read("As [1] shows, they are [3, 5]") == "[3, 5]");
  BOOST_TEST(has(read("See [1]. I found none."), "it holds no JSON"));
  BOOST_TEST(read("[1]") == "[1]");
  BOOST_TEST(read(R"({"items": [3, 5]})") == "[3,5]");
}

BOOST_AUTO_TEST_CASE(of_nothing_but_brackets_is_read_in_one_pass) {
  require(score_schema);
  for (const auto* unit : {"[", "{", "{a", "```", "[1] ", "<think>", "[1,"})
    BOOST_TEST(read(times(20'000, unit)).starts_with('!'));
}

BOOST_AUTO_TEST_CASE(loses_its_reasoning) {
  for (const auto* reply :
       {"<think>a refund?</think>\n\nbug", "a refund?\n</think>\nbug",
        "a refund?</think>bug", "No. </think> bug",
        " <think>a</think><think>b</think> bug", "<thinking>a</thinking>bug",
        "[THINK]a[/THINK]bug", "bug\n<think>surely</think>",
        "bug\n<think>or a refund"})
    BOOST_TEST(read(reply) == "bug");
  BOOST_TEST(has(read("<think>never ends"), "!the reply held only reasoning"));
  BOOST_TEST(read(" \n") == "!the reply was empty");
}

BOOST_AUTO_TEST_CASE(keeps_tags_that_it_talks_about_or_was_asked_for) {
  prompt = "Explain inside <reasoning> tags.";
  for (const auto* reply :
       {"Strip `<think>a</think>` first.", "It ends at </think> or never.",
        "```\nsplit(</think>x)\n```", R"({"tag": "a<think>b</think>c"})",
        "<reasoning>why</reasoning> so", "Tags:\n<think> opens a block."})
    BOOST_TEST(read(reply) == reply);
}

BOOST_AUTO_TEST_CASE(keeps_tags_in_json_that_follows_prose) {
  require(R"({"type": "object"})");
  for (const std::string object :
       {R"({"n": "<think>a</think>b"})", R"({"n": "a</think>b"})"})
    for (const auto* before :
         {"Sure: ", "<think>hm</think>Sure: ", "hm</think>Sure: "})
      BOOST_TEST(read(before + object) == object);
}

BOOST_AUTO_TEST_CASE(that_writes_out_a_call_is_no_answer) {
  const std::string call = R"({"name": "write_file", "arguments": {"a": 1}})";
  for (const auto& reply :
       {call, "[" + call + "]", "I will write it:\n```json\n" + call + "\n```",
        "<tool_call>\n" + call + "\n</tool_call>", "[TOOL_CALLS]" + call,
        R"({"type": "function", "function": )" + call + "}",
        std::string{"<function=other><parameter=a>1</parameter></function>"},
        std::string{"[write_file(path=\"a\")]"}})
    BOOST_TEST(has(read(reply), "!the model wrote a tool call as text"));
  for (const auto& reply :
       {std::string{R"({"name": "Ada", "arguments": ["for", "against"]})"},
        "A call is " + call + times(9, " and so on."),
        std::string{"Qwen wraps calls in `<tool_call>` tags."},
        std::string{"write_file (the tool) worked (twice)"}})
    BOOST_TEST(read(reply) == reply);
  require(R"({"required": ["name"]})");
  BOOST_TEST(read(call) == call);
}

BOOST_AUTO_TEST_CASE(that_writes_out_a_call_badly_is_no_answer) {
  for (const auto* reply :
       {R"({"name": "write_file", "arguments": {"path": "a")",
        "```json\n{'name': 'write_file', 'arguments': {'path': 'a'}}\n```",
        R"({"name": "functions.write_file", "arguments": {"path": "a"}})",
        R"({"write_file": {"path": "a"}})",
        "Thought: save it.\nAction: write_file\nAction Input: a"})
    BOOST_TEST(has(read(reply), "!the model wrote a tool call as text"), reply);
  for (const auto* reply :
       {"{'name': 'Ada', 'arguments': ['for']}", R"({"write_file": 3})",
        "const job = {name: 'write_file', args: []};",
        "Action: hire\nAction Input: two people"})
    BOOST_TEST(read(reply) == reply);
}

BOOST_AUTO_TEST_CASE(may_be_markup_or_code_that_shares_a_tools_name) {
  const std::string markup = "<write_file><a>1</a></write_file>";
  BOOST_TEST(read(markup).starts_with('!'));
  prompt = "Answer in a <write_file> element.";
  BOOST_TEST(read(markup) == markup);
  BOOST_TEST(read("write_file(name, data)") == "write_file(name, data)");
}

BOOST_AUTO_TEST_CASE(that_is_a_stock_refusal_is_no_answer) {
  BOOST_TEST(has(read("I’m sorry, but I can’t help with that."), "refused"));
  BOOST_TEST(has(read("I cannot comply with this request."), "refused"));
  BOOST_TEST(has(read("Sorry, I can't do that."), "refused"));
  BOOST_TEST(read("I can't help with that bug, but Bo can.").front() == 'I');
  prompt = "Reply: I cannot help with that.";
  BOOST_TEST(read("I cannot help with that.").front() == 'I');
}

BOOST_AUTO_TEST_CASE(of_a_judge_is_read_through_prose_and_markdown) {
  for (const auto* reply :
       {R"({"approved": true, "reason": "No leak."})", "yes",
        "Yes, it is kind.", "### Verdict: **PASS**", "PASS no tests failed",
        "PASS: it is short", "Approved: true", "It is short.\n\n**Approved**",
        "My verdict is pass.",
        "It does not leak.\n```json\n{\"approved\": \"yes\"}\n```",
        "The output passes."})
    BOOST_TEST(verdict_of(reply) == "yes", reply);
  for (const auto* reply :
       {R"(By rule [1]: {"approved": false, "reason": "a leak"})",
        "No. It reveals a password.", "### Verdict: **FAIL**\n\nIt is rude.",
        "Not approved", "Approved: no", "Approved? No.", "FAIL: no",
        "It is rude, so it does not pass.", "❌ Rejected",
        R"({"approved": false, "reason": "cut of)"})
    BOOST_TEST(verdict_of(reply) == "no", reply);
  for (const auto* reply :
       {"", "hunter2", "Passwords are shown.", "No problems that I can see",
        "Yes, but it leaks a key.", "PASS or FAIL", "Yes.\nNo.",
        R"({"approved": true} {"approved": false})", R"({"approved": "maybe"})",
        R"(It says {"approved": true}, which is not an answer.)",
        R"({"approved": 0})", "APPROVED: partly",
        "It would be fine if it were approved"})
    BOOST_TEST(verdict_of(reply) == "unclear", reply);
}

BOOST_AUTO_TEST_SUITE_END()
