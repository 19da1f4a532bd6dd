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
  bool has_on_error = false;
  const char* finally = nullptr; ///< Its command, if there is one.
  bool goes_on = false;          ///< `on_failure: continue`.
  bool allows_one_failure = false;
  bool is_batched = false;
  bool is_chained = false; ///< Each branch depends on the one after it.
  bool has_results = false;
};

sketch random_sketch(std::mt19937& random, int depth) {
  sketch made{.is = static_cast<shape>(random() % (depth == 0 ? 2 : 9))};
  made.tolerant = random() % 4 < (made.is == shape::broken ? 3U : 1U);
  if (made.is <= shape::parallel && random() % 2 == 0)
    made.sets = random() % 2 == 0 ? "a" : "b";
  if (made.is >= shape::parallel)
    for (auto count = 1 + random() % 3; count > 0; --count)
      made.inside.push_back(random_sketch(random, depth - 1));
  const auto one_in = [&](unsigned count) { return random() % count == 0; };
  const bool is_loop = made.is == shape::loop || made.is == shape::wide_loop;
  const bool fans_out = is_loop || made.is == shape::parallel;
  made.has_on_error = one_in(5);
  made.finally = one_in(6) ? "tidy" : one_in(30) ? "fail" : nullptr;
  made.goes_on = fans_out && one_in(2);
  made.allows_one_failure = made.goes_on && one_in(3);
  made.is_batched = is_loop && one_in(4);
  made.is_chained = made.is == shape::parallel && one_in(2);
  made.has_results = fans_out && one_in(8);
  // With `continue`, failures must reach the fan-out often enough to matter.
  if (made.goes_on && one_in(2))
    made.inside.front() = {.is = shape::broken};
  return made;
}

constexpr const char* reads_all = "{{previous_output}} {{a}} {{b}} {{item}}";

void add_control_keys(const sketch& from, value& step) {
  step["timeout"] = 1000;
  if (from.has_on_error)
    step["on_error"] = {{"run", "{{b}} {{item}}"}};
  if (from.finally != nullptr)
    step["finally"] = {{"run", from.finally}};
  if (from.goes_on)
    step["on_failure"] = "continue";
  if (from.allows_one_failure)
    step["max_failures"] = 1;
  if (from.is_batched)
    step["loop"]["batch"] = 2;
  if (from.has_results)
    step["results"] = "{{uuid}}.jsonl";
  for (std::size_t at = 0; from.is_chained && at < from.inside.size(); ++at) {
    step["parallel"][at]["name"] = fmt::format("n{}", at);
    if (at > 0)
      step["parallel"][at - 1]["depends_on"] = fmt::format("n{}", at);
  }
}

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
    add_control_keys(next, step);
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

bool is_failure(const sketch& fan_out, std::size_t failures,
                const texts& outputs) {
  return failures > 0 && (!fan_out.goes_on || outputs.empty() ||
                          (fan_out.allows_one_failure && failures > 1));
}

ended fork(const sketch& step, world& now) {
  std::vector<std::pair<ended, world>> branches(step.inside.size(),
                                                {ended::skipped, now});
  std::size_t failures = 0;
  for (auto at = branches.size(); at-- > 0;) {
    auto& [how, own] = branches[at];
    own.set.clear();
    if (step.is_chained && failures > 0)
      continue;
    if (step.is_chained && at + 1 < branches.size()) {
      own.names = branches[at + 1].second.names;
      if (branches[at + 1].first == ended::well)
        own.previous = branches[at + 1].second.previous;
    }
    how = interpret(step.inside[at], own);
    failures += how == ended::badly ? 1 : 0;
  }
  texts outputs;
  for (const auto& [how, own] : branches) {
    if (how == ended::well)
      outputs.push_back(own.previous);
    for (const auto& [name, content] : own.set)
      now.names[name] = now.set[name] = content;
  }
  now.previous = fmt::to_string(fmt::join(outputs, "\n---\n"));
  return is_failure(step, failures, outputs) ? ended::badly : ended::well;
}

ended each_item(const sketch& step, world& now) {
  texts outputs;
  std::size_t failures = 0;
  for (const auto& item :
       step.is_batched ? texts{R"(["p","q"])"} : texts{"p", "q"}) {
    auto own = now;
    own.names["item"] = item;
    const auto how = in_order(step.inside, own);
    failures += how == ended::badly ? 1 : 0;
    if (how == ended::well)
      outputs.push_back(own.previous);
    if (step.is == shape::loop && how != ended::badly)
      std::tie(now.previous, now.turns) = std::tie(own.previous, own.turns);
  }
  now.previous = fmt::to_string(fmt::join(outputs, "\n"));
  return is_failure(step, failures, outputs) ? ended::badly : ended::well;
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
  auto how = act(step, after);
  if (how == ended::badly && step.has_on_error) {
    after = now;
    after.previous = now.names["b"] + " " + now.names["item"];
    how = ended::well;
  }
  if (step.finally != nullptr && has(step.finally, "fail") && !step.tolerant)
    return ended::badly;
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
