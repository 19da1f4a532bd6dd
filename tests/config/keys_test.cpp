#include "config/keys.hpp"

#include <set>

#include "tests/config/loading.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_FIXTURE_TEST_SUITE(the_table_of_keys, loading)

BOOST_AUTO_TEST_CASE(marks_as_opt_in_exactly_the_keys_that_providers_declare) {
  std::set<std::string> marked;
  for (const auto& row : config::keys_of::sandbox<>.rows)
    if (!row.key.opt_in_hint.empty())
      marked.insert(row.key.name);
  for (const auto& row : config::keys_of::packages<>.rows)
    if (!row.key.opt_in_hint.empty())
      marked.insert(std::string{"packages."} + row.key.name);
  std::set<std::string> declared;
  for (const auto& traits : options.catalogue.providers)
    for (const auto key : traits.keys)
      declared.emplace(key);
  BOOST_TEST(marked == declared, boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(lets_the_validator_judge_a_provider_by_its_traits_alone) {
  options.catalogue.providers = {
      {.name = "bare", .abilities = {ability::works_in_place}},
      {.name = "big", .aliases = {"large"}, .keys = {"cpu"}}};
  BOOST_TEST(valid("{run_on: large, sandbox: {cpu: 2}, steps: [run: x]}")
                 .run_on.provider.name == "big");
  BOOST_TEST(
      problems_of("{run_on: bare, sandbox: {cpu: 2}, steps: [run: x]}") ==
      "1:26 error: bare cannot honour 'cpu' | remove it, or run on big\n");
}

BOOST_AUTO_TEST_CASE(treats_a_default_that_is_stored_by_name_as_any_other) {
  options.fallback.run_on.settings.named.set("runtime_class",
                                             std::string{"usual"});
  const auto runtime_class = [&](const char* keys) {
    return valid(fmt::format("{{{}, steps: [run: x]}}", keys))
        .run_on.settings.named.get<std::string>("runtime_class")
        .value_or("unset");
  };
  BOOST_TEST(runtime_class("run_on: kubernetes") == "usual");
  BOOST_TEST(
      runtime_class("run_on: kubernetes, sandbox: {runtime_class: ' own '}") ==
      "own");
  BOOST_TEST(
      runtime_class("run_on: kubernetes, sandbox: {runtime_class: ''}") ==
      "unset");
  BOOST_TEST(runtime_class("run_on: docker") == "unset");
}

BOOST_AUTO_TEST_CASE(keeps_the_minimum_of_a_count_that_may_be_a_template) {
  BOOST_TEST(problems_of("steps: [{parallel: [run: x], max_workers: 0}]") ==
             "1:43 error: 'max_workers' must be a whole number, 1 or more\n");
}

BOOST_AUTO_TEST_SUITE_END()
