#include "providers/sandboxes/guest_link.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/property.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(the_link_to_a_guest)

namespace {

std::string frame(wire::response message) {
  std::string bytes;
  wire::append_frame(bytes, std::move(message));
  return bytes;
}

/// A link that has been greeted, and waits for the answer to one read.
guest_link expecting_a_read() {
  guest_link link;
  std::string sent;
  link.send(wire::call{7, read_file{"f"}}, sent);
  link.receive("a login banner" + std::string{wire::greeting});
  return link;
}

template <class Call>
concept has_an_answer = requires {
  typename answer_to<Call>::type;
};

} // namespace

BOOST_AUTO_TEST_CASE(a_new_kind_of_call_has_no_answer_until_it_is_given_one) {
  struct new_call {};
  BOOST_TEST(has_an_answer<list_files>);
  BOOST_TEST(!has_an_answer<new_call>);
}

BOOST_AUTO_TEST_CASE(an_answer_arrives_whole_however_it_is_split) {
  const auto bytes = frame(wire::answer{7, file_text{times(50, "abc"), 300}});
  for (std::size_t split = 0; split <= bytes.size(); ++split) {
    auto link = expecting_a_read();
    BOOST_TEST((link.receive(bytes.substr(0, split)) &&
                link.receive(bytes.substr(split))));
    const auto read =
        std::get<file_text>(link.take_answers().replies.at(0).second.value());
    BOOST_TEST(read.text == times(50, "abc"));
    BOOST_TEST(read.size == 300U);
  }
}

BOOST_AUTO_TEST_CASE(what_answers_no_open_call_breaks_the_link) {
  const auto proper = frame(wire::answer{7, file_text{}});
  for (const auto& bytes :
       {frame(wire::answer{8, file_text{}}), frame(wire::answer{7, listing{}}),
        proper + proper, std::string(4, '\xFF')})
    BOOST_TEST(!expecting_a_read().receive(bytes));
}

BOOST_AUTO_TEST_CASE(a_damaged_frame_never_gives_an_answer_of_another_kind) {
  for_all([](std::uint8_t at, char byte) {
    auto bytes = frame(wire::answer{7, file_text{"some text"}});
    bytes[at % bytes.size()] = byte;
    auto link = expecting_a_read();
    link.receive(bytes);
    for (const auto& [id, reply] : link.take_answers().replies)
      RC_ASSERT(id == 7U &&
                (!reply || std::holds_alternative<file_text>(*reply)));
  });
}

BOOST_AUTO_TEST_SUITE_END()
