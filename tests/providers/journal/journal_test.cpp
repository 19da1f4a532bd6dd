#include <future>

#include "messages/text/base64.hpp"
#include "messages/values/stored_images.hpp"
#include "providers/journal/event_log.hpp"
#include "providers/journal/journal.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/scratch.hpp"

using namespace troupe::core;
using namespace std::chrono_literals;

namespace {

struct written_journal {
  void tell(std::string path, event::body_type body) const {
    writer->read({std::move(path), std::move(body)});
  }

  void answer(model_reply reply) const {
    tell("1:a",
         events::model_answered{
             "m", "a", 1, std::make_shared<model_reply>(std::move(reply))});
  }

  journal_contents contents() const {
    writer->flush();
    return parse_journal(folder.read(journal_name), line_codec{}).value();
  }

  test::scratch folder;
  std::shared_ptr<journal> writer =
      journal::create(folder.root, "", value::object(), line_codec{}).value();
};

chat_part gif_of(const std::string& pixels) {
  return {share(to_base64("GIF89a" + pixels)), image_format::gif};
}

/// Counts the events that it reads, once the test lets it.
struct gated_reader final : event_reader {
  explicit gated_reader(bool quick = false) : quick(quick) {}

  bool wants(const event& happened) const override {
    return !quick || happened.path == "wanted";
  }
  bool is_quick() const override { return quick; }
  void read(const event&) override {
    is_open.wait(false);
    ++count;
  }
  void open() {
    is_open = true;
    is_open.notify_all();
  }

  bool quick;
  std::atomic<bool> is_open = false;
  std::size_t count = 0;
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(what_a_journal_keeps, written_journal)

BOOST_AUTO_TEST_CASE(a_reply_is_written_as_its_checkpoint_would_be) {
  model_reply full{.text = "a \"b\"\n\xff",
                   .calls = {{"1", "x", "{}"}, {"2", "y", "{\"a\":"}},
                   .usage = {1, 2, 3, 4, 5, 0.25},
                   .hit_token_limit = true,
                   .provider_state = share({{"signed", 1}}),
                   .is_reused = true};
  full.request_digest = "digest";
  for (const auto& reply : {model_reply{}, full}) {
    answer(reply);
    BOOST_TEST(*contents().replay.lookup("1:a", "reply-1") ==
               as_checkpoint(reply));
  }
}

BOOST_AUTO_TEST_CASE(costs_add_up_until_one_is_unknown_and_reuse_is_free) {
  answer({.usage = {.input = 10, .cache_written = 4, .cost = 0.25}});
  answer({.usage = {.input = 10, .cost = 0.5}});
  answer({.usage = {.input = 10, .cost = 8}, .is_reused = true});
  const auto used = [&] {
    return as_json(contents().replay.usage_by_agent.at("a"));
  };
  BOOST_TEST(to_json(used()) ==
             R"({"input_tokens":20,"output_tokens":0,"total_tokens":20,)"
             R"("cached_tokens":0,"cache_write_tokens":4,"cost":0.75,)"
             R"("model_calls":2})");
  BOOST_TEST(contents().replay.replies_reused == 1U);
  answer({.usage = {.input = 10}});
  BOOST_TEST(used().at("cost").is_null());
}

BOOST_AUTO_TEST_CASE(only_making_no_call_is_known_to_be_free) {
  BOOST_TEST(as_json(model_usage{}).at("cost") == 0);
  BOOST_TEST(as_json(model_usage{.calls = 1}).at("cost").is_null());
}

BOOST_AUTO_TEST_CASE(an_image_is_stored_once_even_across_a_resume) {
  const auto first = gif_of("the first picture");
  const auto second = gif_of("another");
  tell("1:a", events::briefed{share("look"), "a", share(""), {first}});
  const auto so_far = contents();
  writer->close();
  writer = std::make_shared<journal>(claim_journal(folder.root).value(), so_far,
                                     value{}, line_codec{});
  const events::tool_finished shown{
      "id", share("two"), false, "call-1-1", {second, first}};
  tell("1:a", shown);

  const auto earlier = contents().replay;
  const auto text = folder.read(journal_name);
  BOOST_TEST(text.find(base64_in(first)) == text.rfind(base64_in(first)));
  const auto of_prompt =
      stored_images(*earlier.lookup("1:a", images_checkpoint), earlier);
  const auto of_call = stored_images(
      field(*earlier.lookup("1:a", "call-1-1"), images_checkpoint), earlier);
  BOOST_TEST(base64_in(of_prompt.at(0)) == base64_in(first));
  BOOST_TEST(base64_in(of_call.at(0)) == base64_in(second));
  BOOST_TEST(base64_in(of_call.at(1)) == base64_in(first));
  BOOST_TEST((of_call.at(1).image == image_format::gif));

  const auto line = as_json(event{"1:a", shown});
  BOOST_TEST(line.at("images").at(0).at("bytes") == 13);
  BOOST_TEST(to_json(line).find(base64_in(second)) == std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_time_keeps_its_leading_zeros) {
  const line_codec codec;
  stored_line line{codec};
  line.list("times", 0us, 12'000'034us);
  const auto written = std::move(line).finish();
  BOOST_TEST(written == R"({"times":[0.000000,12.000034]})");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(the_readers_of_events)

BOOST_AUTO_TEST_CASE(one_large_result_holds_the_run_as_many_small_ones_do) {
  const auto reader = std::make_shared<gated_reader>();
  std::promise<void> caught_up;
  event_bus stream{100};
  stream.subscribe(reader, when_behind::hold_the_run);
  stream.publish({"", events::tool_finished{"", share("small")}});
  BOOST_TEST(!stream.lagging());
  stream.publish(
      {"", events::tool_finished{"", share(std::string(1'000'000, 'x'))}});
  BOOST_TEST(stream.lagging());
  stream.when_caught_up([&] { caught_up.set_value(); });
  reader->open();
  caught_up.get_future().wait();
  BOOST_TEST(!stream.lagging());
}

BOOST_AUTO_TEST_CASE(a_quick_reader_gets_its_own_events_beside_the_journal) {
  const auto quick = std::make_shared<gated_reader>(true);
  const auto stored = std::make_shared<gated_reader>();
  std::atomic<std::size_t> stored_before = 0;
  event_bus stream;
  stream.subscribe(quick, when_behind::hold_the_run);
  stream.subscribe(stored, when_behind::hold_the_calls);
  quick->open();
  for (const char* path : {"wanted", "other"})
    stream.publish({path});
  stream.when_stored([&] { stored_before = stored->count; });
  stored->open();
  stream.close();
  BOOST_TEST(stored_before == 2U);
  BOOST_TEST(quick->count == 1U);
}

BOOST_AUTO_TEST_SUITE_END()
