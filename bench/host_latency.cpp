// Measures how much a wide run delays the service that embeds troupe. It times
// a round trip between two of the service's own actors, when idle and beside
// 10,000 branches.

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
constexpr int rounds = 7;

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

int main() {
  caf::actor_system_config config;
  troupe::register_types(config);
  caf::actor_system system{config};
  troupe::runtime runtime{system};
  const troupe::workflow wide =
      troupe::flow{.steps = {troupe::loop(
                       troupe::task{.action = "{{loop_index}}"},
                       {.over = std::vector<int>(branches), .parallel = true})},
                   .llm = std::make_shared<instant_model>()};

  microseconds idle;
  microseconds busy;
  bool all_answered = true;
  for (int round = 0; round < rounds; ++round) {
    measure(
        system, [] { std::this_thread::sleep_for(300ms); }, idle);
    measure(
        system,
        [&] {
          all_answered =
              runtime.run(wide).usage.model_calls == branches && all_answered;
        },
        busy);
  }
  fmt::print(
      "A host's ping-pong, idle and beside {} agents, in microseconds:\n",
      branches);
  for (const auto& [name, share] :
       {std::pair{"p50", 0.5}, {"p99", 0.99}, {"max", 1.0}})
    fmt::print("  {}: {:8.0f} idle, {:8.0f} busy, {:.1f} times\n", name,
               percentile(idle, share), percentile(busy, share),
               percentile(busy, share) / percentile(idle, share));
  return all_answered ? 0 : 1;
}
