// The frames that carry an agent's messages to a loop in its sandbox and back.

#include "actors/agent/remote_turn_codec.hpp"
#include "providers/guest/framing.hpp"
#include "tests/support/checks.hpp"

using namespace troupe::core;
using namespace std::string_literals;

namespace {

template <class Message>
std::string encoded(Message message) {
  std::string bytes;
  wire::encoder{bytes}.put(message);
  return bytes;
}

template <class Message>
Message over_the_wire(Message sent) {
  const auto bytes = encoded(std::move(sent));
  wire::decoder decoder{bytes};
  Message received;
  BOOST_TEST_REQUIRE((decoder.get(received) && decoder.at_end()));
  return received;
}

} // namespace

BOOST_AUTO_TEST_SUITE(the_frames_of_an_agent_loop)

BOOST_AUTO_TEST_CASE(have_the_released_bytes_for_content_of_one_part) {
  BOOST_TEST(encoded(to_guest(loop_begun<shared_value>{
                 {{speaker::user, share("hi")}}, 5})) ==
             "\0\1\1\2hi\0\0\0\0\5"s);
  BOOST_TEST(encoded(to_guest(call_settled<shared_value>{
                 3, share("no"), true})) == "\2\3\2no\1"s);
}

BOOST_AUTO_TEST_CASE(carry_several_parts_through_the_loop_and_back) {
  chat_content content{share("one")};
  content.append({share("")});
  content.append({share("three")});
  agent_loop<std::string> loop;
  const auto advance = [&](loop_input<shared_value> input) {
    return from_guest(
        over_the_wire(loop.take(over_the_wire(to_guest(std::move(input))))));
  };
  const auto prompt =
      advance(loop_begun<shared_value>{{{speaker::user, content}}, 2})
          .messages.at(0);
  advance(model_replied<shared_value>{{speaker::assistant, share(""), {{"c"}}},
                                      {0}});
  const auto answer =
      advance(call_settled<shared_value>{0, content}).messages.at(1);
  for (const auto& message : {prompt, answer}) {
    BOOST_TEST_REQUIRE(message.content.parts().size() == 3U);
    BOOST_TEST(text_in(message.content.parts()[0]) == "one");
    BOOST_TEST(text_in(message.content.parts()[2]) == "three");
  }
}

BOOST_AUTO_TEST_CASE(are_corrupt_if_they_announce_a_list_of_no_parts) {
  const auto bytes = encoded(wire::several_parts) + '\0';
  message_content<std::string> content;
  BOOST_TEST(!wire::decoder{bytes}.get(content));
}

BOOST_AUTO_TEST_SUITE_END()
