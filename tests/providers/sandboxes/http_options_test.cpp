#include "providers/sandboxes/hosted/api_client.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/model_server.hpp"

using namespace troupe::core;
using namespace troupe::core::test;
using hosted::api_error_kind;

namespace {

struct requesting {
  hosted::outcome<hosted::reply> send() {
    return hosted::send(http, request, {});
  }

  model_server server;
  io::event_loop loop;
  io::http_client http{loop, environment{}};
  io::http_request request{.url = server.url(), .body = "[1]"};
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(an_http_request, requesting)

BOOST_AUTO_TEST_CASE(a_put_has_its_body) {
  request.method = "PUT";
  BOOST_TEST(send().value().status == 200);
  BOOST_TEST(server.requests().at(0).head.starts_with("PUT /v1 "));
  BOOST_TEST(to_json(server.requests().at(0).body) == "[1]");
}

BOOST_AUTO_TEST_CASE(a_signed_one_names_its_scope_and_not_its_secret) {
  request.signer = {"eu-west-1", "things", "KEYID", "hidden"};
  BOOST_TEST(send().value().status == 200);
  const auto head = server.requests().at(0).head;
  BOOST_TEST(has(head, "AWS4-HMAC-SHA256 Credential=KEYID/"));
  BOOST_TEST(has(head, "/eu-west-1/things/aws4_request"));
  BOOST_TEST(!has(head, "hidden"));
}

BOOST_AUTO_TEST_CASE(one_that_was_never_sent_is_told_from_one_that_was_cut) {
  server.answer_in_order({{.next = http_reply::then::hangs_up}});
  BOOST_TEST(met(send(), api_error_kind::unsure));
  request.url = model_server{}.url();
  BOOST_TEST(met(send(), api_error_kind::unreached));
}

BOOST_AUTO_TEST_CASE(one_that_is_never_resent_is_not_replayed_by_curl) {
  const http_reply lost{.status = 0};
  server.answer_in_order({{}, lost, {}, lost, {}});
  BOOST_TEST(send().has_value());
  BOOST_TEST(send().has_value());
  BOOST_TEST(server.requests().size() == 3U);
  request.never_resent = true;
  BOOST_TEST(met(send(), api_error_kind::unsure));
  BOOST_TEST(server.requests().size() == 4U);
}

BOOST_AUTO_TEST_SUITE_END()
