// `troupe serve` and its clients may be of different releases. The bytes here
// were written by the encoder of wire revision 1, as it was first released.

#include <fmt/format.h>

#include "providers/guest/framing.hpp"
#include "tests/support/checks.hpp"

using namespace troupe::core;

BOOST_AUTO_TEST_SUITE(the_released_wire_format)

namespace {

chunk a_chunk() {
  return {tree_entry{"d/f", entry_kind::link, 0644, 1, 2, 3, "t"}, 4, 5, "data",
          "why"};
}

template <class Message>
std::string frame_in_hex(Message message) {
  std::string bytes;
  wire::append_frame(bytes, std::move(message));
  std::string hex;
  for (const char byte : bytes)
    hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return hex;
}

/// Checks that `message` is written as `released`, and that those bytes are
/// read as a message which is written the same way again.
template <class Message>
void check_frame(Message message, const std::string& released) {
  const auto written = frame_in_hex(std::move(message));
  BOOST_TEST(written == released);
  std::string bytes;
  for (std::size_t at = 0; at < released.size(); at += 2)
    bytes += static_cast<char>(std::stoi(released.substr(at, 2), nullptr, 16));
  std::string read_back;
  wire::frame_reader<Message>{}.feed(
      bytes, [&](Message read) { read_back += frame_in_hex(std::move(read)); });
  BOOST_TEST(read_back == released);
}

} // namespace

BOOST_AUTO_TEST_CASE(released_clients_are_served_and_greeted_as_before) {
  BOOST_TEST(wire::oldest_revision_served == 1U);
  BOOST_TEST(wire::greeting == "\ntroupe-guest-ready\n");
}

BOOST_AUTO_TEST_CASE(requests_keep_their_bytes) {
  check_frame<wire::request>(wire::configure{{"A=b"}, true, 300},
                             "09000000000103413d6201ac02");
  check_frame<wire::request>(wire::cancel{7}, "020000000207");
  check_frame<wire::request>(wire::ping{}, "0100000003");
  check_frame<wire::request>(
      wire::call{7, run_command{"sh", {"a"}, "in", 300, 1, 2, {"A=b"}}},
      "1500000001070002736801016102696eac0201020103413d62");
  check_frame<wire::request>(wire::call{7, read_file{"f", 1, 2, 3}},
                             "080000000107010166010203");
  check_frame<wire::request>(
      wire::call{7, write_file{"f", "text", {"0123456789abcdef"}}},
      "1b000000010702016604746578741030313233343536373839616263646566");
  check_frame<wire::request>(wire::call{7, replace_text{"f", "old", "new", 9}},
                             "0e0000000107030166036f6c64036e657709");
  check_frame<wire::request>(wire::call{7, list_files{"d", 9}},
                             "06000000010704016409");
  check_frame<wire::request>(wire::call{7, find_files{"**"}},
                             "06000000010705022a2a");
  check_frame<wire::request>(wire::call{7, list_tree{"d"}},
                             "050000000107060164");
  check_frame<wire::request>(
      wire::call{7, fetch_chunks{{a_chunk()}}},
      "1b0000000107070103642f6602a40301020301740405046461746103776879");
  check_frame<wire::request>(
      wire::call{7, store_chunks{{a_chunk()}}},
      "1b0000000107080103642f6602a40301020301740405046461746103776879");
  check_frame<wire::request>(wire::call{7, advance_agent_loop{5}},
                             "0500000001070a0500");
}

BOOST_AUTO_TEST_CASE(added_fields_follow_the_released_ones) {
  check_frame<wire::request>(
      wire::call{7, replace_text{"f", "old", "new", 9, true}},
      "100000000107030166036f6c64036e6577090100");
  check_frame<wire::response>(wire::answer{7, file_written{{"f", 300}, 8, "r"}},
                              "0b0000000007020166ac0201080172");
}

BOOST_AUTO_TEST_CASE(host_calls_keep_their_bytes) {
  check_frame<wire::request>(wire::call{7, list_host_folder{"d", 9}},
                             "0700000001070900016409");
  check_frame<wire::request>(wire::call{7, copy_from_host{"d", 9}},
                             "0700000001070901016409");
  check_frame<wire::request>(wire::call{7, copy_to_host{"d", 9}},
                             "0700000001070902016409");
  check_frame<wire::request>(wire::call{7, collect_artifacts{}},
                             "06000000010709030000");
  check_frame<wire::request>(wire::call{7, merge_workspaces{"/d", {"0"}}},
                             "0800000001070905022f6400");
}

BOOST_AUTO_TEST_CASE(responses_keep_their_bytes) {
  check_frame<wire::response>(wire::answer{7, command_outcome{ending::timed_out,
                                                              300,
                                                              {"h", 1, "t"},
                                                              {"e", 2, "u"}}},
                              "1000000000070002ac0201680101740165020175");
  check_frame<wire::response>(
      wire::answer{7, file_text{"text", 9, true, {"f", 300}}},
      "0e000000000701047465787409010166ac02");
  check_frame<wire::response>(wire::answer{7, file_written{{"f", 300}, 8}},
                              "090000000007020166ac020108");
  check_frame<wire::response>(wire::answer{7, listing{{"a", "b/"}, 2}},
                              "0a00000000070302016102622f02");
  check_frame<wire::response>(wire::answer{7, tree_listing{{a_chunk().of}}},
                              "100000000007040103642f6602a4030102030174");
  check_frame<wire::response>(
      wire::answer{7, chunks_read{{a_chunk()}}},
      "1b0000000007050103642f6602a40301020301740405046461746103776879");
  check_frame<wire::response>(wire::refusal{7, {fault::refused, "no"}},
                              "06000000010700026e6f");
  check_frame<wire::response>(wire::refusal{7, {fault::cancelled, "no"}},
                              "06000000010702026e6f");
  check_frame<wire::response>(wire::ping{}, "0100000002");
}

BOOST_AUTO_TEST_SUITE_END()
