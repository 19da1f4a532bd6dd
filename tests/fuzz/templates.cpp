// Fuzzes templates, scripts and conditions. The input's first line is the value
// of `x`, and the rest is what an author wrote. The whole input is also used as
// a model's reply.

#include <algorithm>

#include <fmt/format.h>

#include "flows/condition.hpp"
#include "flows/embedded_json.hpp"
#include "flows/shell_template.hpp"
#include "messages/interfaces/builtin_source.hpp"
#include "messages/text/text.hpp"
#include "tests/fuzz/fuzzing.hpp"

using namespace troupe::core;
using namespace troupe::core::fuzz;

namespace {

void ignore(const std::string&) {}

/// Supplies no built-in variables, since the clock would make two renderings
/// differ.
struct no_builtins final : builtin_source {
  bindings next_builtins() override { return {}; }
};

step_context where_x_is(std::string_view text) {
  static no_builtins none;
  return {.variables = variables{}.with({{"x", share(text)}}),
          .builtins = &none};
}

void check_text(std::string_view written, std::string_view x) {
  const auto context = where_x_is(x);
  for (const bool single_brace_topic : {false, true}) {
    const text_template parsed{written, single_brace_topic};
    require(parsed.written() == written, "the pieces add up to the template");
    const auto rendered = parsed.render(context, ignore);
    require(parsed.reads("x") || parsed.reads("previous_output") ||
                rendered == written,
            "an unknown name stays as written");
  }
  require(text_template{"<{{x}}>"}.render(context, ignore) ==
              fmt::format("<{}>", x),
          "a value is never scanned for holes");
}

void check_script(std::string_view written, std::string_view x) {
  const text_template parsed{written};
  const shell_template script{parsed};
  const auto command = script.render(where_x_is(x), ignore);
  if (!command)
    return;
  if (const auto other = script.render(where_x_is("1"), ignore))
    require(command->script == other->script, "no value changes the script");
  const bool has_a_nul = written.find('\0') != written.npos;
  std::size_t holes = 0;
  for (const auto& piece : parsed.pieces()) {
    if (piece.name.empty())
      continue;
    require(piece.name != "x" || command->arguments.at(holes) == x,
            "a value travels unchanged");
    const auto reference = fmt::format("${{troupe_{}", ++holes);
    require(has_a_nul || command->script.find(reference) != std::string::npos,
            "the script refers to every hole");
  }
  require(command->arguments.size() == holes, "each hole has one argument");
  require(holes > 0 || command->script == written,
          "a script without holes is left alone");
  require(has_a_nul || command->script.find('\0') == std::string::npos,
          "no mark of a hole is left in the script");
}

void check_condition(std::string_view written, std::string_view x) {
  const auto context = where_x_is(x);
  const auto holds = [&](std::string_view text) {
    return condition{text}.holds(context, ignore);
  };
  std::ignore = condition{written}.likely_mistake();
  const auto plain = holds(written);
  const auto negated = holds(fmt::format("not {}", written));
  require(trim(written).empty() || (plain ? negated == !*plain : !negated),
          "'not' turns the answer round, and hides no failure");
  require(holds("{{x}} == {{x}}") == true && holds("{{x}} != {{x}}") == false &&
              holds("{{x}} contains {{x}}") == true,
          "no value changes the operator");
  require(mentions(x, x) == !trim(x).empty(), "a text mentions itself");
  require(!mentions(written, x) ||
              lowercase(written).find(lowercase(trim(x))) != std::string::npos,
          "what is mentioned is there");
}

void check_embedded_json(std::string_view said) {
  const auto found = json_in(said);
  require(found || !parse_json(said), "bare JSON is found");
  const auto array = array_in(said);
  if (!array)
    return;
  require(array->is_array(), "only an array is taken for one");
  const auto json = to_json(*array);
  require(to_json(json_in("Here: " + json + ".").value_or(value{})) == json ||
              json.find("```") != std::string::npos,
          "JSON is found in prose, whatever its strings hold");
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data,
                                      std::size_t size) {
  auto written = as_text(data, size);
  check_embedded_json(written);
  const auto x = take_line(written);
  check_text(written, x);
  check_script(written, x);
  check_condition(written, x);
  return 0;
}
