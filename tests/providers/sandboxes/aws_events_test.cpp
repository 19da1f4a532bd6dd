#include <boost/crc.hpp>
#include <boost/test/unit_test.hpp>

#include "providers/sandboxes/hosted/aws_event_stream.hpp"

using namespace troupe::core::hosted;
using namespace std::string_literals;

namespace {

std::string four_bytes(std::size_t number) {
  std::string bytes;
  for (const unsigned shift : {24U, 16U, 8U, 0U})
    bytes += static_cast<char>(number >> shift);
  return bytes;
}

std::string checksummed(const std::string& bytes) {
  boost::crc_32_type digest;
  digest.process_bytes(bytes.data(), bytes.size());
  return bytes + four_bytes(digest.checksum());
}

std::string aws_frame(const std::string& headers, const std::string& payload) {
  return checksummed(
      checksummed(four_bytes(16 + headers.size() + payload.size()) +
                  four_bytes(headers.size())) +
      headers + payload);
}

std::string result_frame() {
  return aws_frame("\x0b:event-type\x07\x00\x06result"s, "{}");
}

} // namespace

BOOST_AUTO_TEST_SUITE(aws_events)

BOOST_AUTO_TEST_CASE(the_checksum_is_the_one_that_aws_uses) {
  const auto empty = "\0\0\0\x10\0\0\0\0\x05\xc2\x48\xeb\x7d\x98\xc8\xff"s;
  BOOST_TEST(aws_events_in(empty).value().size() == 1U);
}

BOOST_AUTO_TEST_CASE(headers_of_every_type_are_passed_and_text_is_kept) {
  std::string headers;
  char type = 0;
  for (const std::size_t size : {0U, 0U, 1U, 2U, 4U, 8U, 2U, 2U, 8U, 16U})
    headers += "\x01x"s + type++ + std::string(size, '\0');
  const auto events =
      aws_events_in(aws_frame(headers + "\x01k\x07\x00\x02vw"s, "a\0b"s) +
                    result_frame())
          .value();
  BOOST_TEST(events.size() == 2U);
  BOOST_TEST(events.at(0).headers.at("k") == "vw");
  BOOST_TEST(events.at(0).payload == "a\0b"s);
  BOOST_TEST(events.at(1).headers.at(":event-type") == "result");
}

BOOST_AUTO_TEST_CASE(a_cut_or_a_changed_byte_anywhere_leaves_the_fate_unknown) {
  const auto whole = result_frame();
  for (std::size_t at = 0; at < whole.size(); ++at) {
    auto changed = whole;
    changed[at] ^= 1;
    BOOST_TEST(met(aws_events_in(changed), api_error_kind::unsure));
    BOOST_TEST(met(aws_events_in(whole + whole.substr(0, at)),
                   api_error_kind::unsure) == (at > 0));
  }
}

BOOST_AUTO_TEST_CASE(lengths_that_lie_are_refused_despite_their_checksums) {
  for (const auto& stream :
       {aws_frame("\x09short", ""), aws_frame("\x01k\x07\xff\xffv", ""),
        aws_frame("\x01k\x0a", ""), checksummed(four_bytes(0) + four_bytes(0)),
        checksummed(checksummed(four_bytes(16) + four_bytes(0xffffffff)))})
    BOOST_TEST(met(aws_events_in(stream), api_error_kind::unsure));
}

BOOST_AUTO_TEST_SUITE_END()
