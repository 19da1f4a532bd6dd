// Runs random nested flows, with messages delivered in random orders, and
// compares each with an interpreter that does one thing at a time.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tests/actors/actor_fixture.hpp"
#include "tests/support/property.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

enum class shape : std::uint8_t {
  ask,
  run,
  broken,
  parallel,
  loop,
  wide_loop,
  repeat,
  when,
  route
};

struct sketch {
  shape is = shape::ask;
  std::string sets; ///< The output variable, if any.
  bool tolerant = false;
  std::vector<sketch> inside;
};

sketch random_sketch(std::mt19937& random, int depth) {
  sketch made{.is = static_cast<shape>(random() % (depth == 0 ? 2 : 9))};
  made.tolerant = random() % 4 < (made.is == shape::broken ? 3U : 1U);
  if (made.is <= shape::parallel && random() % 2 == 0)
    made.sets = random() % 2 == 0 ? "a" : "b";
  if (made.is >= shape::parallel)
    for (auto count = 1 + random() % 3; count > 0; --count)
      made.inside.push_back(random_sketch(random, depth - 1));
  return made;
}

constexpr const char* reads_all = "{{previous_output}} {{a}} {{b}} {{item}}";

value as_yaml(const std::vector<sketch>& all) {
  auto steps = value::array();
  for (const auto& next : all) {
    const auto inside = as_yaml(next.inside);
    const std::array<value, 9> forms{
        value{{"agent", "x"}, {"action", reads_all}},
        value{{"run", "{{item}} {{a}}"}},
        value{{"run", "fail"}},
        value{{"parallel", inside}},
        value{{"loop", {{"over", {"p", "q"}}, {"steps", inside}}}},
        value{{"loop",
               {{"over", {"p", "q"}}, {"steps", inside}, {"parallel", true}}}},
        value{{"repeat", {{"times", 3}, {"until", "red"}, {"steps", inside}}}},
        value{{"if", {{"condition", "red in {{a}}"}, {"then", inside}}}},
        value{{"route", {{"red", inside}}}}};
    auto& step =
        steps.emplace_back(forms.at(static_cast<std::size_t>(next.is)));
    step["output_variable"] = next.sets;
    step["skip_on_failure"] = next.tolerant;
  }
  return steps;
}

/// The reply depends on all that the agent was sent, its history included.
std::string reply_to(const std::string& prompt, std::size_t earlier_turns) {
  const auto digest = std::hash<std::string>{}(prompt) + earlier_turns;
  return fmt::format("{} {}", digest % 1000, digest % 2 == 0 ? "red" : "blue");
}

struct world {
  std::map<std::string, std::string> names{
      {"a", "-"}, {"b", "-"}, {"item", "-"}};
  std::map<std::string, std::string> set;
  std::string previous;
  std::size_t turns = 0;
};

enum class ended : std::uint8_t { well, skipped, badly };

ended interpret(const sketch& step, world& now);

ended in_order(const std::vector<sketch>& all, world& now) {
  auto overall = ended::skipped;
  for (const auto& next : all) {
    const auto how = interpret(next, now);
    if (how == ended::badly)
      return how;
    overall = std::min(overall, how);
  }
  return overall;
}

ended fork(const sketch& step, world& now) {
  const auto before = now;
  texts outputs;
  for (const auto& branch : step.inside) {
    auto own = before;
    own.set.clear();
    const auto how = interpret(branch, own);
    if (how == ended::badly)
      return how;
    if (how == ended::well)
      outputs.push_back(own.previous);
    for (const auto& [name, content] : own.set)
      now.names[name] = now.set[name] = content;
  }
  now.previous = fmt::to_string(fmt::join(outputs, "\n---\n"));
  return ended::well;
}

ended each_item(const sketch& step, world& now) {
  texts outputs;
  for (const char* item : {"p", "q"}) {
    auto own = now;
    own.names["item"] = item;
    const auto how = in_order(step.inside, own);
    if (how == ended::badly)
      return how;
    if (how == ended::well)
      outputs.push_back(own.previous);
    if (step.is == shape::loop)
      std::tie(now.previous, now.turns) = std::tie(own.previous, own.turns);
  }
  now.previous = fmt::to_string(fmt::join(outputs, "\n"));
  return ended::well;
}

ended act(const sketch& step, world& now) {
  const auto is_red = [](const std::string& text) {
    return text.find("red") != text.npos;
  };
  auto& names = now.names;
  switch (step.is) {
  case shape::ask:
    now.previous = reply_to(fmt::format("{} {} {} {}", now.previous, names["a"],
                                        names["b"], names["item"]),
                            now.turns++);
    return ended::well;
  case shape::run:
    now.previous = names["item"] + " " + names["a"];
    now.previous.erase(now.previous.find_last_not_of('\n') + 1);
    return ended::well;
  case shape::broken:
    return ended::badly;
  case shape::parallel:
    return fork(step, now);
  case shape::loop:
  case shape::wide_loop:
    return each_item(step, now);
  case shape::when:
  case shape::route:
    return is_red(step.is == shape::when ? names["a"] : now.previous)
               ? in_order(step.inside, now)
               : ended::well;
  case shape::repeat:
    break;
  }
  auto overall = ended::skipped;
  for (int round = 0; round < 3; ++round) {
    const auto how = in_order(step.inside, now);
    if (how == ended::badly || (how == ended::well && is_red(now.previous)))
      return how;
    overall = std::min(overall, how);
  }
  return overall;
}

ended interpret(const sketch& step, world& now) {
  auto after = now;
  const auto how = act(step, after);
  if (how == ended::badly)
    return step.tolerant ? ended::skipped : how;
  if (how == ended::well && !step.sets.empty())
    after.names[step.sets] = after.set[step.sets] = after.previous;
  now = std::move(after);
  return how;
}

} // namespace

BOOST_AUTO_TEST_CASE(any_nesting_in_any_order_agrees_with_a_plain_interpreter) {
  for_all([] {
    const auto seed = *rc::gen::noShrink(
        rc::gen::resize(100, rc::gen::arbitrary<std::uint32_t>()));
    std::mt19937 random{seed};
    const auto depth = *rc::gen::resize(100, rc::gen::inRange(1, 5));
    const std::vector steps{random_sketch(random, depth),
                            random_sketch(random, depth), sketch{}};
    world expected;
    const bool fails = in_order(steps, expected) == ended::badly;
    RC_TAG(fails ? "fails" : "succeeds");

    actor_fixture fixture;
    fixture.shuffle = random;
    fixture.model->answer = [](const model_request& request) {
      return says(reply_to(joined_text(request.messages.back().content),
                           request.messages.size() / 2 - 1));
    };
    const auto flow = "{run_on: local, agents: {x: }, variables: {a: '-', b: "
                      "'-', item: '-'}, "
                      "steps: " +
                      to_json(as_yaml(steps)) + "}";
    RC_LOG() << flow;
    fixture.start(flow);
    RC_ASSERT(fixture.result.has_value());
    RC_ASSERT(fixture.result->output == (fails ? "" : expected.previous));
    RC_ASSERT((fixture.result->state == status::failed) == fails);
    RC_ASSERT(fixture.provider->made.size() <= 1U);
    for (const auto& made : fixture.provider->made)
      RC_ASSERT(made->releases == 1);
    RC_ASSERT(fixture.live_actors() == 1U); // Only the model gate is left.
  });
}
