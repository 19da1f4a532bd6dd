#include "messages/protocols/caf_scheduler.hpp"

#include <boost/test/unit_test.hpp>

#include "tests/actors/stepped_system.hpp"

using namespace troupe::core;
using namespace troupe::core::test;
using compat::time_slice;

namespace {

struct two_sleepers : stepped_system {
  using listener = compat::receiver<std::string>;

  two_sleepers() { settle(); }

  static listener::behavior_type hear(listener::pointer, std::string* heard) {
    return {[heard](const std::string& text) { *heard += text; }};
  }

  void settle() {
    while (!jobs.empty())
      step();
  }

  std::string first_heard;
  std::string second_heard;
  listener first = system.spawn(hear, &first_heard);
  listener second = system.spawn(hear, &second_heard);
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(a_time_slice, two_sleepers)

BOOST_AUTO_TEST_CASE(wakes_a_receiver_once_at_its_end_with_the_order_kept) {
  {
    time_slice slice{system};
    time_slice::post(first, std::string{"a"});
    compat::post(first, std::string{"b"});
    time_slice::post(first, std::string{"c"});
    BOOST_TEST(jobs.empty());
  }
  BOOST_TEST(jobs.size() == 1U);
  settle();
  BOOST_TEST(first_heard == "abc");
}

BOOST_AUTO_TEST_CASE(holds_back_only_the_last_receiver) {
  {
    time_slice slice{system};
    time_slice::post(first, std::string{"a"});
    time_slice::post(second, std::string{"b"});
    BOOST_TEST(jobs.size() == 1U);
  }
  settle();
  BOOST_TEST(first_heard == "a");
  BOOST_TEST(second_heard == "b");
}

BOOST_AUTO_TEST_CASE(holds_nothing_back_once_it_has_ended) {
  { time_slice slice{system}; }
  time_slice::post(first, std::string{"a"});
  settle();
  BOOST_TEST(first_heard == "a");
}

BOOST_AUTO_TEST_SUITE_END()
