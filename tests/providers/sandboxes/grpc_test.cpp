#include "providers/sandboxes/hosted/grpc.hpp"

#include "providers/sandboxes/hosted/modal_tasks.hpp"
#include "providers/sandboxes/hosted/urls.hpp"
#include "tests/support/checks.hpp"

using namespace troupe::core;
using namespace troupe::core::hosted;
using namespace std::literals;
using test::has;

namespace {

reply ended_with(std::string code, std::string message = {}) {
  return {.status = 200,
          .headers = {{"grpc-status", std::move(code)},
                      {"grpc-message", std::move(message)}}};
}

std::string saying(std::string_view text) {
  return enveloped(proto{}.text(1, text).bytes());
}

/// Reads a reply to its end, or to the message "enough".
struct listening {
  outcome<void> hear(std::string_view bytes, const reply& end) {
    updates.clear();
    grpc_reading reading{[this](const proto_fields& message) {
      updates += message.text(1) + ";";
      return message.text(1) != "enough";
    }};
    reading.feed(bytes);
    return reading.conclude(end, grpc_error);
  }

  std::string updates;
};

} // namespace

BOOST_AUTO_TEST_SUITE(envelopes)

BOOST_AUTO_TEST_CASE(the_length_is_four_bytes_big_endian) {
  BOOST_TEST(enveloped("") == "\0\0\0\0\0"s);
  BOOST_TEST(enveloped(std::string(0x0182FF, 'x')).substr(0, 6) ==
             "\0\0\x01\x82\xFFx"s);
}

BOOST_AUTO_TEST_CASE(a_stream_reads_the_same_however_it_is_cut) {
  const std::string middle(200, '\xFF');
  const auto stream = enveloped("") + enveloped(middle) + "\x02\0\0\0\x02{}"s;
  for (std::size_t step = 1; step <= stream.size(); ++step) {
    envelope_reader reader;
    std::string seen;
    for (std::size_t at = 0; at < stream.size(); at += step) {
      reader.feed(stream.substr(at, step));
      while (const auto next = reader.next())
        seen += std::to_string(next->flags) + next->message + ";";
    }
    BOOST_TEST(seen == "0;0" + middle + ";2{};");
    BOOST_TEST(!reader.has_leftovers());
  }
}

BOOST_AUTO_TEST_CASE(a_length_over_the_limit_is_refused_on_sight) {
  envelope_reader reader{3};
  reader.feed(enveloped("abc") + "\0\0\0\0\x04"s);
  BOOST_TEST(reader.next().value().message == "abc");
  BOOST_TEST(!reader.overflowed());
  BOOST_TEST(!reader.next());
  BOOST_TEST(reader.overflowed());
  reader.feed("abcd" + enveloped("a"));
  BOOST_TEST(!reader.next());
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(protocol_buffers)

BOOST_AUTO_TEST_CASE(each_kind_of_field_has_the_bytes_of_the_standard) {
  const auto bytes =
      "\x08\x96\x01\x12\x02\x08\0\xF2\x01\x01z\x1D\0\0\xC0\x3F\x21\0\0\0\0\0\0\x04\x40"s;
  BOOST_TEST(proto{}
                 .number(1, 150)
                 .part(2, proto{}.number(1, 0))
                 .text(30, "z")
                 .float32(3, 1.5)
                 .float64(4, 2.5)
                 .bytes() == bytes);
  const proto_fields read{bytes};
  BOOST_TEST(read.number(1) == 150);
  BOOST_TEST(read.part(2).has(1));
  BOOST_TEST(read.text(30) == "z");
  BOOST_TEST(read.real(3) == 1.5);
  BOOST_TEST(read.real(4) == 2.5);
}

BOOST_AUTO_TEST_CASE(an_exit_with_no_code_is_not_the_same_as_no_exit) {
  const proto_fields frame{"\x22\0"s};
  BOOST_TEST(static_cast<bool>(frame.part(4)));
  BOOST_TEST(frame.part(4).number(1) == 0);
  BOOST_TEST(!frame.part(3));
}

BOOST_AUTO_TEST_CASE(a_negative_number_keeps_its_sign) {
  BOOST_TEST(proto_fields{"\x08" + std::string(9, '\xFF') + "\x01"}.number(1) ==
             -1);
}

BOOST_AUTO_TEST_CASE(a_field_that_comes_twice_is_its_last_or_a_list) {
  const proto_fields read{"\x0A\x02\x08\x01\x0A\x02\x08\x02"};
  BOOST_TEST(read.part(1).number(1) == 2);
  BOOST_TEST(read.parts(1).size() == 2U);
  BOOST_TEST(read.parts(1).at(0).number(1) == 1);
}

BOOST_AUTO_TEST_CASE(a_malformed_message_has_no_fields) {
  for (const auto& rest : {"\x12\x05xy"s, "\x10\x80"s, "\x15\0"s, "\x17"s,
                           "\0\0"s, "\x12\xFF\xFF\xFF\xFF\x0F"s}) {
    const proto_fields read{"\x08\x01" + rest};
    BOOST_TEST(!read);
    BOOST_TEST(!read.has(1));
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(a_grpc_reply, listening)

BOOST_AUTO_TEST_CASE(it_succeeds_only_with_code_zero) {
  BOOST_TEST(hear(saying("a") + saying("b"), ended_with("0")).has_value());
  BOOST_TEST(updates == "a;b;");
  BOOST_TEST(met(hear(saying("a"), {.status = 200}), api_error_kind::unsure));
  for (const auto* code : {"13", "17", "-1", "ok", "99999999999999999999999"})
    BOOST_TEST(met(hear(saying("a"), ended_with(code)), api_error_kind::unsure),
               code);
}

BOOST_AUTO_TEST_CASE(a_reader_that_has_heard_enough_needs_no_status) {
  BOOST_TEST(hear(saying("enough") + saying("b"), {.status = 200}).has_value());
  BOOST_TEST(updates == "enough;");
}

BOOST_AUTO_TEST_CASE(damage_leaves_the_call_s_fate_unknown) {
  for (const auto& [bytes, words] :
       {std::pair{saying("abc").substr(0, 7), "within a message"},
        {"\0\xFF\xFF\xFF\xFF"s, "too long"},
        {"\x01\0\0\0\0"s, "compressed"},
        {enveloped("\x0A\x05"), "malformed"}}) {
    const auto got = hear(bytes, ended_with("0"));
    BOOST_REQUIRE(met(got, api_error_kind::unsure));
    BOOST_TEST(has(got.error().words, words));
    BOOST_TEST(updates.empty());
  }
}

BOOST_AUTO_TEST_CASE(a_code_says_what_may_be_done_next) {
  for (const auto& [code, meaning] : {std::pair{"3", api_error_kind::refused},
                                      {"4", api_error_kind::unsure},
                                      {"5", api_error_kind::gone},
                                      {"6", api_error_kind::duplicate},
                                      {"7", api_error_kind::refused_key},
                                      {"8", api_error_kind::spent_quota},
                                      {"9", api_error_kind::refused},
                                      {"14", api_error_kind::unsure},
                                      {"16", api_error_kind::refused_key}})
    BOOST_TEST(met(hear("", ended_with(code)), meaning), code);
  BOOST_TEST(met(hear("", ended_with("8", "Rate%20limit hit")),
                 api_error_kind::throttled));
}

BOOST_AUTO_TEST_CASE(the_service_s_words_are_decoded) {
  BOOST_TEST(grpc_error(ended_with("5", "caf%C3%A9 is 100%")).words ==
             "not found: café is 100%");
}

BOOST_AUTO_TEST_CASE(a_proxy_s_404_does_not_mean_that_the_sandbox_is_gone) {
  BOOST_TEST(met(hear("", {.status = 404}), api_error_kind::unreached));
  BOOST_TEST(met(hear("", {.status = 429}), api_error_kind::throttled));
  BOOST_TEST(met(hear("", {.status = 502}), api_error_kind::unsure));
}

BOOST_AUTO_TEST_CASE(modal_s_wait_is_read_from_the_details) {
  auto got = ended_with("8");
  BOOST_TEST((modal_error(got).is == api_error_kind::spent_quota));
  // An RPCRetryPolicy of 1.5 s as Modal's SDK packs it, with no padding.
  got.headers["grpc-status-details-bin"] =
      "CAgaMwoqdHlwZS5tb2RhbC5jb20vbW9kYWwuY2xpZW50LlJQQ1JldHJ5UG9saWN5EgUNAADA"
      "Pw";
  BOOST_TEST((modal_error(got).is == api_error_kind::throttled));
  BOOST_TEST(modal_error(got).retry_after.value().count() == 1500);
}

BOOST_AUTO_TEST_CASE(an_address_is_secure_unless_it_says_otherwise) {
  BOOST_TEST(grpc_origin(" host:443 ") == "https://host:443");
  BOOST_TEST(grpc_origin("http://127.0.0.1:1/path/") == "http://127.0.0.1:1");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(a_pass)

BOOST_AUTO_TEST_CASE(it_is_replaced_when_refused_and_only_then) {
  int issued = 0;
  token_cache door{
      [&] { return client{.headers = {std::to_string(++issued)}}; }};
  const auto enter = [&](const std::string& valid, api_error_kind otherwise) {
    return door.use([&](const client& api) {
      return api.headers.at(0) == valid ? outcome<void>{}
                                        : api_failure(otherwise, "");
    });
  };
  BOOST_TEST(enter("1", api_error_kind::refused_key).has_value());
  BOOST_TEST(met(enter("2", api_error_kind::unsure), api_error_kind::unsure));
  BOOST_TEST(issued == 1);
  BOOST_TEST(enter("2", api_error_kind::refused_key).has_value());
  BOOST_TEST(met(enter("none", api_error_kind::refused_key),
                 api_error_kind::refused_key));
  BOOST_TEST(issued == 3);
}

BOOST_AUTO_TEST_CASE(a_credential_cannot_add_a_header) {
  BOOST_TEST(header_with("a: ", "b").value() == "a: b");
  BOOST_TEST(!header_with("a: ", "b\r\nc: d"));
  BOOST_TEST(!header_with("a: ", ""));
}

BOOST_AUTO_TEST_SUITE_END()
