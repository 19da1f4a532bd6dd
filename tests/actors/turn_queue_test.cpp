#include "messages/protocols/turn_queue.hpp"

#include <deque>
#include <thread>

#include <boost/test/unit_test.hpp>

#include "tests/actors/stepped_system.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

using turn_taker_handle = compat::receiver<std::string>;

/// Notes what it hears. It passes "spawn" on to ten new actors as "x".
class turn_taker final : public compat::fair_actor<turn_taker_handle> {
public:
  turn_taker(caf::actor_config& config, std::string* heard)
      : fair_actor(config), heard_(heard) {}

  behavior_type make_behavior() override {
    return {[this](const std::string& text) {
      if (text != "spawn") {
        *heard_ += text;
        return;
      }
      for (int made = 0; made < 10; ++made)
        compat::post(system().spawn<turn_taker, caf::lazy_init>(heard_),
                     std::string{"x"});
    }};
  }

private:
  std::string* heard_;
};

struct two_turns : stepped_system {
  two_turns() { settle(); }
  ~two_turns() { settle(); }

  turn_taker_handle spawn_taker() {
    const compat::turn_scope scope{turns};
    return system.spawn<turn_taker, caf::lazy_init>(&heard);
  }

  /// Returns the most actors that were ever ready at once.
  std::size_t settle() {
    std::size_t most = 0;
    for (; !jobs.empty(); step(SIZE_MAX))
      most = std::max(most, jobs.size());
    return most;
  }

  std::shared_ptr<turn_queue> turns = std::make_shared<turn_queue>(2);
  std::string heard;
};

} // namespace

BOOST_AUTO_TEST_SUITE(taking_turns)

BOOST_FIXTURE_TEST_CASE(a_host_s_actor_waits_behind_only_those_with_a_turn,
                        two_turns) {
  for (const char letter : std::string{"abcdef"})
    compat::post(spawn_taker(), std::string{letter});
  compat::post(system.spawn<turn_taker, caf::lazy_init>(&heard),
               std::string{"!"});
  settle();
  BOOST_TEST(heard == "ab!cdef");
}

BOOST_FIXTURE_TEST_CASE(children_share_their_parent_s_turns, two_turns) {
  compat::post(spawn_taker(), std::string{"spawn"});
  BOOST_TEST(settle() == 2U);
  BOOST_TEST(heard == "xxxxxxxxxx");
}

BOOST_FIXTURE_TEST_CASE(a_busy_actor_gives_way_and_keeps_its_messages_in_order,
                        two_turns) {
  turns = std::make_shared<turn_queue>(1);
  const auto busy = spawn_taker();
  std::string sent;
  for (int number = 0; number < 200; ++number) {
    sent += std::to_string(number);
    compat::post(busy, std::to_string(number));
  }
  compat::post(spawn_taker(), std::string{"!"});
  BOOST_TEST(settle() == 1U);
  BOOST_TEST_REQUIRE(heard.find('!') < 40U);
  BOOST_TEST(heard.erase(heard.find('!'), 1) == sent);
}

BOOST_AUTO_TEST_CASE(no_waiter_is_lost_between_threads) {
  struct waiter final : turn_queue::member {
    void take_turn() override {
      has_turn = true;
      has_turn.notify_one();
    }
    std::atomic<bool> has_turn = false;
  };
  turn_queue turns{1};
  std::deque<waiter> waiters(4);
  std::atomic<int> turns_taken = 0;
  std::vector<std::jthread> threads;
  threads.reserve(waiters.size());
  for (auto& self : waiters)
    threads.emplace_back([&] {
      for (int round = 0; round < 2000; ++round) {
        self.has_turn = false;
        if (!turns.take_or_wait(self))
          self.has_turn.wait(false);
        ++turns_taken;
        turns.end_turn();
      }
    });
  threads.clear();
  BOOST_TEST(turns_taken == 8000);
  BOOST_TEST(!turns.has_waiters());
}

BOOST_AUTO_TEST_SUITE_END()
