#include "providers/sandboxes/registry.hpp"

#include "tests/support/checks.hpp"

using namespace troupe::core;

// These cases provision nothing but the provider that is not there.
BOOST_AUTO_TEST_SUITE(the_provider_registry)

BOOST_AUTO_TEST_CASE(makes_every_provider_that_it_lists) {
  const environment host{{{"DOCKER_HOST", "unix:///nonexistent"}}};
  io::event_loop loop;
  for (const auto& traits : known_providers())
    BOOST_TEST(
        known_provider(traits.name, loop, host)->can_provision({}).has_value(),
        traits.name);
}

BOOST_AUTO_TEST_CASE(does_not_take_an_unknown_name_for_a_container_engine) {
  const environment host{{{"DOCKER_HOST", "unix:///nonexistent"}}};
  io::event_loop loop;
  const auto provider = known_provider("custom", loop, host);
  const auto can = provider->can_provision({});
  BOOST_TEST_REQUIRE(!can.has_value());
  BOOST_TEST(can.error().message == "no provider is named 'custom'");

  std::vector<sandbox_update> updates;
  provider
      ->provision(
          {}, [&](sandbox_update next) { updates.push_back(std::move(next)); })
      ->release();
  BOOST_TEST_REQUIRE(updates.size() == 2U);
  BOOST_TEST(std::holds_alternative<sandbox_failed>(updates[0]));
  BOOST_TEST(std::holds_alternative<sandbox_released>(updates[1]));
}

BOOST_AUTO_TEST_SUITE_END()
