// Measures how much a wide run delays the service that embeds troupe. It times
// a round trip between two of the service's own actors, when idle and beside
// 10,000 branches. For each round, it prints the p50 and p99 when idle and then
// when busy, in microseconds.

#include <algorithm>
#include <future>

#include <troupe/caf.hpp>

#include "messages/protocols/caf_version.hpp"

namespace {

namespace compat = troupe::core::compat;
using namespace std::chrono_literals;
using clock_type = std::chrono::steady_clock;
using microseconds = std::vector<double>;

constexpr int branches = 10'000;

/// One run lasts too short a time to give a p99.
constexpr int runs_in_a_round = 4;

struct instant_model final : troupe::model {
  troupe::expected<troupe::model_reply>
  complete(const troupe::model_request&) override {
    return troupe::model_reply{.text = "ok"};
  }
};

/// Sends a ping every 500 microseconds, and times each from when it was due, so
/// that a stall counts for every ping that it holds up.
void measure(caf::actor_system& system, const std::function<void()>& meanwhile,
             microseconds& into) {
  std::promise<void> drained;
  const auto pong =
      system.spawn([&](caf::event_based_actor* self) -> caf::behavior {
        return {[&, self](std::int64_t due) {
          if (due == 0) {
            drained.set_value();
            return self->quit();
          }
          const clock_type::time_point sent{clock_type::duration{due}};
          into.push_back(std::chrono::duration<double, std::micro>{
              clock_type::now() - sent}
                             .count());
        }};
      });
  const auto ping =
      system.spawn([pong](caf::event_based_actor*) -> caf::behavior {
        return {[pong](std::int64_t due) { compat::post(pong, due); }};
      });
  const auto work = std::async(std::launch::async, meanwhile);
  for (auto due = clock_type::now();
       work.wait_until(due += 500us) != std::future_status::ready;)
    compat::post(ping, std::int64_t{due.time_since_epoch().count()});
  compat::post(ping, std::int64_t{0});
  drained.get_future().wait();
}

double percentile(microseconds& all, double share) {
  std::sort(all.begin(), all.end());
  return all.at(
      static_cast<std::size_t>(share * static_cast<double>(all.size() - 1)));
}

} // namespace

int main(int count, char** words) {
  const long rounds = count > 1 ? std::strtol(words[1], nullptr, 10) : 1;
  caf::actor_system_config config;
  troupe::register_types(config);
  caf::actor_system system{config};
  troupe::runtime runtime{system};
  const troupe::workflow wide =
      troupe::flow{.steps = {troupe::loop(
                       troupe::task{.action = "{{loop_index}}"},
                       {.over = std::vector<int>(branches), .parallel = true})},
                   .llm = std::make_shared<instant_model>()};

  bool all_answered = true;
  for (long round = 0; round < rounds; ++round) {
    microseconds idle;
    microseconds busy;
    measure(
        system, [] { std::this_thread::sleep_for(1s); }, idle);
    measure(
        system,
        [&] {
          for (int run = 0; run < runs_in_a_round; ++run)
            all_answered =
                runtime.run(wide).usage.model_calls == branches && all_answered;
        },
        busy);
    fmt::print("{:.1f} {:.1f} {:.1f} {:.1f}\n", percentile(idle, 0.5),
               percentile(idle, 0.99), percentile(busy, 0.5),
               percentile(busy, 0.99));
  }
  return all_answered ? 0 : 1;
}
