#include "providers/models/managed_agents/api_client.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/model_server.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(the_managed_agents_client)

BOOST_AUTO_TEST_CASE(refuses_a_list_whose_pages_go_round) {
  const auto page_before = [](const char* next) {
    return http_reply{
        .body = to_json({{"data", value::array()}, {"next_page", next}})};
  };
  model_server server;
  server.answer_in_order(
      {page_before("a"), page_before("b"), page_before("a"), page_before("")});
  const environment host{
      {{"ANTHROPIC_BASE_URL", server.url()}, {"ANTHROPIC_API_KEY", "any-key"}}};
  io::event_loop loop;
  io::http_client http{loop, host};
  const auto all = anthropic::api_client::of(http, host).value()->sessions();
  BOOST_TEST_REQUIRE(!all.has_value());
  BOOST_TEST(all.error().words == "its reply is not a page of a list");
  BOOST_TEST(server.requests().size() == 3U);
}

BOOST_AUTO_TEST_SUITE_END()
