#include "tests/config/loading.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_FIXTURE_TEST_SUITE(the_control_keys, loading)

BOOST_AUTO_TEST_CASE(name_what_is_wrong_with_them) {
  for (const auto& [steps, problem] : {
           std::pair{
               "parallel: [{name: build, run: x}, {run: y, depends_on: biuld}]",
               "error: no branch of this 'parallel' is named 'biuld' | did you "
               "mean 'build'?"},
           {"parallel: [{name: a, run: x, depends_on: a}]",
            "error: 'depends_on' makes a cycle: a -> a"},
           {"parallel: [{run: x, depends_on: a}, {name: a, run: x, depends_on: "
            "b}, {name: b, run: x, depends_on: a}]",
            "cycle: a -> b -> a"},
           {"parallel: [{name: a, run: x}, {name: a, run: x}, {run: y, "
            "depends_on: a}]",
            "error: several branches are named 'a'"},
           {"{name: a, run: x}, {run: y, depends_on: a}",
            "warning: 'depends_on' is ignored outside"},
           {"{parallel: [run: x], max_failures: 120%}",
            "error: 'max_failures' must be"},
           {"{parallel: [run: x], max_failures: 1.5}",
            "error: 'max_failures' must be"},
           {"loop: {over: [1], steps: [{parallel: [run: x], results: r.csv}]}",
            "error: every item of the enclosing loop would replace r.csv"},
           {"{run: x, on_error: stop}", "warning: 'on_error' takes steps"},
           {"{run: x, env: {'A B': c}}", "error: 'A B' cannot name a variable"},
           {"{run: x, env: {A: '${KEY}'}}",
            "error: a step's 'env' does not expand"},
       }) {
    const auto found = problems_of(fmt::format("steps: [{}]", steps));
    BOOST_TEST(has(found, problem), found);
  }
}

BOOST_AUTO_TEST_CASE(let_a_branch_be_shown_what_it_depends_on) {
  valid("steps: [parallel: [{action: x, context: [a], depends_on: a}, {name: "
        "a, run: y}]]");
}

BOOST_AUTO_TEST_SUITE_END()
