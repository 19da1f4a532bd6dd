#include <future>

#include "providers/io/event_loop.hpp"
#include "providers/journal/event_bus.hpp"
#include "tests/support/checks.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(threads)

namespace {

using namespace std::chrono_literals;

/// A reader that blocks until it is released.
struct held_reader final : event_reader {
  void read(const event& happened) override {
    let_go.wait(false);
    paths += happened.path;
  }

  void missed(std::size_t count) override { lost += count; }

  void release() {
    let_go = true;
    let_go.notify_all();
  }

  std::atomic<bool> let_go = false;
  std::string paths;
  std::size_t lost = 0;
};

} // namespace

BOOST_AUTO_TEST_CASE(work_from_each_thread_runs_once_and_in_its_order) {
  std::array<std::vector<int>, 4> seen;
  {
    io::event_loop loop;
    std::vector<std::jthread> posters;
    posters.reserve(seen.size());
    for (auto& own : seen)
      posters.emplace_back([&loop, &own] {
        for (int number = 0; number < 5000; ++number)
          loop.post([&own, number] { own.push_back(number); });
      });
  }
  for (const auto& own : seen) {
    BOOST_TEST(own.size() == 5000U);
    BOOST_TEST(std::is_sorted(own.begin(), own.end()));
  }
}

BOOST_AUTO_TEST_CASE(
    a_withdrawn_timer_never_fires_and_a_pending_one_holds_nothing_up) {
  std::atomic<int> fired = 0;
  std::promise<void> later;
  io::event_loop loop;
  loop.post([&] {
    loop.after(1ms, [&] { ++fired; })();
    loop.after(24h, [&] { ++fired; });
    loop.after(5ms, [&] {
      loop.offload([](const auto&) {}, [&] { later.set_value(); });
    });
  });
  later.get_future().wait();
  BOOST_TEST(fired == 0);
}

BOOST_AUTO_TEST_CASE(computed_work_answers_whether_it_returns_or_throws) {
  std::array<result<int>, 2> heard{fail("no answer"), fail("no answer")};
  {
    io::event_loop loop; // The destructor waits for the work.
    loop.compute<int>([](const auto&) { return 7; },
                      [&](result<int> given) { heard[0] = std::move(given); });
    loop.compute<int>(
        [](const auto&) -> int { throw std::runtime_error{"out of luck"}; },
        [&](result<int> given) { heard[1] = std::move(given); });
  }
  BOOST_TEST(heard[0].value_or(0) == 7);
  BOOST_TEST_REQUIRE(!heard[1].has_value());
  BOOST_TEST(heard[1].error().message == "out of luck");
}

BOOST_AUTO_TEST_CASE(a_lossless_reader_holds_the_run_and_loses_nothing) {
  const auto reader = std::make_shared<held_reader>();
  std::promise<void> caught_up;
  event_bus stream{3};
  stream.subscribe(reader, when_behind::hold_the_run);
  for (const char* path : {"a", "b", "c", "d", "e"})
    stream.publish({path});
  BOOST_TEST(stream.lagging());
  stream.when_caught_up([&] { caught_up.set_value(); });
  reader->release();
  caught_up.get_future().wait();
  BOOST_TEST(!stream.lagging());
  BOOST_TEST(reader->paths == "abcde");
}

BOOST_AUTO_TEST_CASE(
    a_slow_view_loses_events_but_no_warning_and_is_told_how_many) {
  const auto reader = std::make_shared<held_reader>();
  event_bus stream{3};
  stream.subscribe(reader, when_behind::drop_events);
  for (const char* path : {"a", "b", "c", "d", "e"})
    stream.publish({path});
  stream.publish({"!", events::warning{}});
  BOOST_TEST(!stream.lagging());
  reader->release();
  stream.close();
  BOOST_TEST(reader->paths == "abc!");
  BOOST_TEST(reader->lost == 2U);
}

BOOST_AUTO_TEST_SUITE_END()
