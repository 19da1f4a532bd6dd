#include "messages/text/base64.hpp"
#include "messages/text/command_text.hpp"
#include "messages/text/text.hpp"
#include "messages/values/context.hpp"
#include "providers/guest/output_capture.hpp"
#include "providers/guest/prefix_mapping.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/property.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(text)

BOOST_AUTO_TEST_CASE(bad_bytes_become_replacement_characters) {
  BOOST_TEST(valid_utf8("caf\xE9 \xC0\xAF \xED\xA0\x80 é") == "caf� �� ��� é");
}

BOOST_AUTO_TEST_CASE(any_bytes_give_valid_json) {
  for_all([](const std::string& bytes) {
    RC_ASSERT(text_of(share(parse_json(to_json(valid_utf8(bytes))).value())) ==
              valid_utf8(bytes));
  });
}

BOOST_AUTO_TEST_CASE(base64_may_be_wrapped_or_unpadded) {
  for_all([](const std::string& bytes) {
    RC_ASSERT(from_base64(to_base64(bytes)).value() == bytes);
  });
  for (const char* text :
       {"aGVsbG8=", "aGVsbG8", "aGVs\nbG8=\n", "aGV\r\nsbG8=\r\n"})
    BOOST_TEST(from_base64(text).value_or("refused") == "hello", text);
}

BOOST_AUTO_TEST_CASE(base64_with_any_other_byte_is_refused) {
  for (const char* text : {"aGVs bG8=", "aGVs*bG8=", "aGVsbG8=.", "aGVsb",
                           "aGVs=", "aA=", "aA==aA==", "aGVs-_8=", "aGVs\xFF",
                           "sh: base64: not found"})
    BOOST_TEST(!from_base64(text).has_value(), text);
}

BOOST_AUTO_TEST_CASE(a_bad_byte_is_found_wherever_it_lies) {
  for (std::size_t before = 0; before < 200; ++before)
    for (const std::size_t after : {0U, 1U, 40U}) {
      const auto around = [&](const char* middle) {
        return std::string(before, 'a') + middle + std::string(after, 'b');
      };
      BOOST_TEST(is_utf8(around("é😀")));
      BOOST_TEST(valid_utf8(around("é\xF0\x9F\x98")) == around("é���"));
    }
}

BOOST_AUTO_TEST_CASE(a_character_takes_as_many_columns_as_on_a_terminal) {
  BOOST_TEST(within_columns("ae\u0301漢😀", 80).columns == 6U);
  BOOST_TEST(within_columns("का", 80).columns == 2U);
  BOOST_TEST(within_columns("a漢字", 4).bytes == 4U);
}

BOOST_AUTO_TEST_CASE(case_is_lowered_beyond_ascii) {
  BOOST_TEST(lowercase("GEPRÜFT Да Ⓐ") == "geprüft да ⓐ");
}

BOOST_AUTO_TEST_CASE(a_terminal_is_never_sent_a_control_character) {
  BOOST_TEST(printable("a\x1b[2J\r\xC2\x9B\tb\n") ==
             "a\\x1b[2J\\x0d\\x9b\tb\n");
}

BOOST_AUTO_TEST_CASE(an_address_is_shown_without_its_secrets) {
  BOOST_TEST(without_secrets("http://me:pw@127.0.0.1/v1?key=k") ==
             "http://127.0.0.1/v1");
}

BOOST_AUTO_TEST_CASE(json_nested_without_end_is_refused) {
  BOOST_TEST(!parse_json(times(100000, "[") + times(100000, "]")));
}

BOOST_AUTO_TEST_CASE(a_capture_keeps_the_start_and_the_end_however_it_is_fed) {
  for_all([](const std::vector<std::string>& chunks) {
    guest::output_capture kept{20};
    std::string all;
    for (const auto& chunk : chunks) {
      kept.append(chunk);
      all += chunk;
    }
    const auto [head, left_out, tail] = kept.take();
    RC_ASSERT(all.starts_with(head) && all.ends_with(tail));
    RC_ASSERT(head.size() + tail.size() ==
              std::min<std::size_t>(all.size(), 20));
    RC_ASSERT(head.size() + left_out + tail.size() == all.size());
  });
}

BOOST_AUTO_TEST_CASE(json_is_written_as_the_library_would_write_it) {
  for_all([](const std::vector<std::string>& pieces, std::int64_t whole) {
    std::string text;
    for (const auto& piece : pieces)
      text += valid_utf8(piece) + "plain letters";
    const value all{{text, {text, whole, UINT64_MAX, 0.1, 2.0, true, nullptr}},
                    {"empty", {value::array(), value::object()}}};
    RC_ASSERT(to_json(all) == all.dump());
  });
  for (int byte = 0; byte < 256; ++byte)
    for (std::size_t at = 0; at < 9; ++at) {
      auto text = times(17, "x");
      text[at] = static_cast<char>(byte);
      BOOST_TEST(to_json(text) == value(valid_utf8(text)).dump());
      BOOST_TEST(is_utf8(text) == (byte < 128));
    }
}

BOOST_AUTO_TEST_CASE(a_cut_never_splits_a_character) {
  BOOST_TEST(readable_output({"ééé", 100, "éé"}, {"éé"}, 6) ==
             "é\n[... 111 bytes left out ...]\né");
}

BOOST_AUTO_TEST_CASE(the_prefix_is_mapped_only_where_it_starts_a_path) {
  BOOST_TEST(
      guest::map_prefix(
          "cd /workspace; cc -I/workspace/a \"/workspace\" >/workspace/b",
          "/w") == "cd /w; cc -I/w/a \"/w\" >/w/b");
  const auto* others =
      "/workspaces a/workspace ~/workspace \"$X\"/workspace $(pwd)/workspace "
      "/workspace.bak http://h/workspace";
  BOOST_TEST(guest::map_prefix(others, "/w") == others);
}

BOOST_AUTO_TEST_CASE(a_very_long_history_ends_without_recursion) {
  history said;
  for (int turn = 0; turn < 300'000; ++turn)
    said = said.with({&said});
  BOOST_TEST(said.of(&said).size() == 300'000U);
}

BOOST_AUTO_TEST_SUITE_END()
