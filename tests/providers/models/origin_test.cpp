// Journals store the origin of provider state, so its form may never change.

#include <fmt/format.h>

#include "messages/values/digest.hpp"
#include "providers/models/owned_request.hpp"
#include "tests/providers/models/model_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(the_origin_of_provider_state)

BOOST_AUTO_TEST_CASE(uses_a_digest_with_the_published_values_of_fnv_1a) {
  BOOST_TEST(stable_digest("") == 0xCBF29CE484222325U);
  BOOST_TEST(stable_digest("a") == 0xAF63DC4C8601EC8CU);
  BOOST_TEST(stable_digest("foobar") == 0x85944171F73967E8U);
  BOOST_TEST(stable_digest("\xFF") == 0xAF64724C8602EB6EU);
}

BOOST_FIXTURE_TEST_CASE(is_the_model_and_the_digest_of_its_address,
                        model_fixture) {
  server.answer_in_order({says("ok")});
  const auto address = models.model_for(choice).value()->endpoint();
  request.messages.push_back(
      {.from = speaker::assistant,
       .content = share("a"),
       .provider_state =
           tag_state(fmt::format("m@{:016x}", stable_digest(address)), "chat",
                     value::parse(R"({"message":{"reasoning":"kept"}})"))});
  BOOST_TEST(ask().value().text == "ok");
  BOOST_TEST(has(to_json(server.requests().back().body), "kept"));
}

BOOST_AUTO_TEST_SUITE_END()
