#include "providers/mcp/server.hpp"
#include "tests/support/checks.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

struct served_session {
  void ask(int id) {
    session.take(to_json({{"jsonrpc", "2.0"},
                          {"id", id},
                          {"method", "tools/call"},
                          {"params", {{"name", "look"}}}}));
  }

  mcp_server_session session{{{.name = "look"}}, "1"};
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(serving_over_mcp, served_session)

BOOST_AUTO_TEST_CASE(a_tool_s_pictures_follow_its_text) {
  ask(1);
  session.answer(session.take_requests(0).at(0).id,
                 {"a.png", false, {{image_format::png, "AA=="}}});
  BOOST_TEST(has(session.lines,
                 R"([{"type":"text","text":"a.png"},)"
                 R"({"type":"image","data":"AA==","mimeType":"image/png"}])"));
}

BOOST_AUTO_TEST_CASE(calls_wait_while_many_are_open_or_answers_go_unread) {
  for (int id = 1; id <= 1026; ++id)
    ask(id);
  const auto first = session.take_requests(0);
  BOOST_TEST(first.size() == 1024U);
  session.take(R"({"jsonrpc":"2.0","method":"notifications/cancelled",)"
               R"("params":{"requestId":1025}})");
  session.answer(first.at(0).id, {"done"});
  BOOST_TEST(session.take_requests(16U << 20U).empty());
  BOOST_TEST(session.take_requests(0).at(0).id == 1026U);
  BOOST_TEST(session.bytes_held() == 0U);
}

BOOST_AUTO_TEST_SUITE_END()
