// Fuzzes the guest's protocol. The input is what either end of the stream
// receives.

#include <set>

#include "providers/sandboxes/guest_link.hpp"
#include "tests/fuzz/fuzzing.hpp"

using namespace troupe::core;
using namespace troupe::core::fuzz;

namespace {

using chunks = std::vector<std::string_view>;

/// Returns whether the stream was valid, and its messages framed again.
template <class Message>
std::pair<bool, std::string> reframed(const chunks& stream) {
  wire::frame_reader<Message> reader;
  std::string frames;
  for (const auto bytes : stream)
    if (!reader.feed(bytes, [&](Message next) {
          require(wire::append_frame(frames, std::move(next)),
                  "what was received can be sent");
        }))
      return {false, frames};
  return {true, frames};
}

template <class Message>
void check_frames(std::string_view bytes) {
  const auto whole = reframed<Message>({bytes});
  require(reframed<Message>(in_chunks(bytes)) == whole,
          "frames do not depend on the split");
  const auto& frames = whole.second;
  require(frames.size() <= bytes.size(), "decoding invents no content");
  require(reframed<Message>({frames}) == std::pair{true, frames},
          "a message survives encoding and decoding");
}

/// Returns whether the link survived, and the link's replies as frames.
std::pair<bool, std::string> heard_by_the_host(const chunks& stream) {
  // Each call's request id is the index of the kind of answer that it must get.
  const std::vector<sandbox_call> calls{run_command{}, read_file{},
                                        write_file{},  list_files{},
                                        list_tree{},   fetch_chunks{}};
  guest_link link;
  std::string sent;
  for (request_id id = 0; id < calls.size(); ++id)
    link.send(wire::call{id, calls[id]}, sent);
  bool held = true;
  for (const auto bytes : stream)
    held = held && link.receive(bytes);

  std::set<request_id> answered;
  std::string replies;
  for (const auto& [id, reply] : link.take_answers().replies) {
    require(link.greeted(), "nothing is answered before the greeting");
    require(id < calls.size() && answered.insert(id).second,
            "only an open call is answered, and only once");
    require(reply ? reply->index() == id : !reply.error().ends_the_run(),
            "an answer is of its call's kind, and no refusal ends the run");
    wire::append_frame(
        replies, reply ? wire::response{wire::answer{id, *reply}}
                       : wire::response{wire::refusal{id, reply.error()}});
  }
  require(!held || link.awaits_answers() == (answered.size() < calls.size()),
          "a call is open until it is answered");
  return {held, replies};
}

void check_link(std::string_view bytes) {
  require(heard_by_the_host({bytes}) == heard_by_the_host(in_chunks(bytes)),
          "answers do not depend on the split");
}

/// Puts the right size before `body`, since a mutation seldom does.
std::string as_one_frame(std::string_view body) {
  std::string frame;
  for (unsigned byte = 0; byte < 4; ++byte)
    frame += static_cast<char>(body.size() >> (8 * byte));
  return frame.append(body);
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data,
                                      std::size_t size) {
  const std::string input{as_text(data, size)};
  check_link(input);
  for (const auto& bytes : {input, as_one_frame(input)}) {
    check_frames<wire::request>(bytes);
    check_frames<wire::response>(bytes);
    check_link(std::string{wire::greeting} + bytes);
  }
  return 0;
}
