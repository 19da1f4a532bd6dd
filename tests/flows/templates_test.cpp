#include "flows/embedded_json.hpp"
#include "flows/flow.hpp"
#include "flows/host_references.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/property.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(templates)

namespace {

const warner ignore = [](const std::string&) {};

step_context knowing(const value& names) {
  bindings all;
  for (const auto& entry : names.items())
    all[entry.key()] = share(entry.value());
  return {.variables = variables{}.with(all)};
}

bool holds(const char* test, const char* x = "") {
  return condition{test}.holds(knowing({{"x", x}}), ignore).value();
}

} // namespace

BOOST_AUTO_TEST_CASE(names_fields_and_values_are_filled_in) {
  const auto context = knowing(*parse_json(
      R"({"a": "x", "m": {"k": [1, {"z": true}], "a.b": 2}, "j": "{\"f\": \"in text\"}"})"));
  BOOST_TEST(
      text_template{"{{ a }} {{m.k}} {{m.k.1.z}} {{m.a.b}} {{j.f}} {{{a}}}"}
          .render(context, ignore) == R"(x [1,{"z":true}] true 2 in text {x})");
}

BOOST_AUTO_TEST_CASE(what_is_not_a_known_name_stays_as_written) {
  int warnings = 0;
  const auto* written = R"({{ nope }} {{a.b}} {{.Id}} {{"k": 1}} {topic} {{)";
  BOOST_TEST(text_template{written}.render(knowing({{"a", "x"}}),
                                           [&](const auto&) { ++warnings; }) ==
             written);
  BOOST_TEST(warnings == 2);
}

BOOST_AUTO_TEST_CASE(inserted_text_is_never_scanned) {
  for_all([] {
    const auto parts = rc::gen::container<std::vector<std::string>>(
        rc::gen::element<std::string>("{", "}", "{{", "}}", "a", "b", "{{a}}",
                                      "{{b}}", "{topic}"));
    std::array<std::string, 2> texts;
    for (auto& text : texts)
      for (const auto& part : *parts)
        text += part;
    const auto context =
        knowing({{"a", texts[0]}, {"b", texts[1]}, {"topic", "canary"}});
    RC_ASSERT(text_template("{{a}}{{b}}", true).render(context, ignore) ==
              texts[0] + texts[1]);
  });
}

BOOST_AUTO_TEST_CASE(a_flow_fills_in_its_variables_then_its_input) {
  const flow opened{.input = text_template{"{{greeting}} {{topic}}"},
                    .topic = text_template{"bees"},
                    .variables = {{"year", share("{{year}}")},
                                  {"greeting", share("hi {{who}}")},
                                  {"who", share("file")}}};
  bindings defined;
  const auto context =
      open_flow(opened, knowing({{"who", "{{year}}"}}).variables, nullptr,
                ignore, defined);
  BOOST_TEST(text_of(context.variables.find("input")) == "hi {{year}} bees");
  BOOST_TEST(std::stoi(text_of(context.variables.find("year"))) > 2000);
  BOOST_TEST(text_of(open_flow(opened, {}, share(""), ignore, defined)
                         .variables.find("input")) == "");
}

BOOST_AUTO_TEST_CASE(conditions_compare_numbers_as_numbers_and_text_as_text) {
  BOOST_TEST(holds("{{x}} > 80", "100"));
  BOOST_TEST(!holds("{{x}} > 80", "9"));
  BOOST_TEST(holds("{{x}} <= 7", "7.0"));
  BOOST_TEST(holds("{{x}} == 1", "1.0"));
  BOOST_TEST(holds("{{x}} != 9007199254740993", "9007199254740992"));
  BOOST_TEST(holds("{{x}} == 'ok'", " ok\n"));
  BOOST_TEST(!holds("{{x}} == ok", "OK"));
  BOOST_TEST(holds("{{x}} contains err", "An ERROR"));
  BOOST_TEST(holds("'a > b' in {{x}}", "so a > b"));
  BOOST_TEST(holds("z not in {{x}}", "abc"));
  BOOST_TEST(!holds("{{nope}} > 1"));
  BOOST_TEST(holds("{{x}}", "0"));
  BOOST_TEST(holds("not {{x}}", "False"));
}

BOOST_AUTO_TEST_CASE(a_value_cannot_change_a_condition_s_operator) {
  BOOST_TEST(holds("{{x}}", "1 > 2"));
  BOOST_TEST(holds("{{x}}", "not true"));
  BOOST_TEST(!holds("{{x}} == yes", "y in yes"));
}

BOOST_AUTO_TEST_CASE(a_mention_is_a_whole_phrase_that_is_not_negated) {
  BOOST_TEST(mentions("It is **Approved**.", "approved"));
  BOOST_TEST(mentions("not approved then, approved now", "approved"));
  BOOST_TEST(mentions("the knot approved", "approved"));
  for (const auto* text :
       {"NOT APPROVED", "unapproved", "approved_by", "**not** approved"})
    BOOST_TEST(!mentions(text, "approved"), text);
}

BOOST_AUTO_TEST_CASE(json_is_found_whole_then_fenced_then_balanced) {
  BOOST_TEST(to_json(json_in("[1] ```json\n{\"a\": 2}\n```").value()) ==
             R"({"a":2})");
  BOOST_TEST(to_json(json_in("so {oops} and {\"a\": \"}\"} it is").value()) ==
             R"({"a":"}"})");
  BOOST_TEST(!json_in(times(100000, "[")));
}

BOOST_AUTO_TEST_CASE(a_host_reference_must_be_set) {
  const auto only_a = [](const std::string& name) {
    return name == "A" ? std::optional<std::string>{"${A}"} : std::nullopt;
  };
  BOOST_TEST(fill_host_references("${A} $A ${a b}", only_a).value() ==
             "${A} $A ${a b}");
  BOOST_TEST(has(fill_host_references("${B}", only_a).error().message,
                 "B, which is not set"));
}

BOOST_AUTO_TEST_SUITE_END()
