#include "providers/journal/journal.hpp"
#include "tests/actors/actor_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

/// Holds offloaded work until the test runs it.
class holding_executor final : public executor {
public:
  explicit holding_executor(std::shared_ptr<executor> clock)
      : clock_(std::move(clock)) {}

  cancellation after(std::chrono::milliseconds delay,
                     std::function<void()> then) override {
    return clock_->after(delay, std::move(then));
  }

  cancellation offload(std::function<void(std::stop_token)> work,
                       std::function<void()> done) override {
    held.emplace_back([work = std::move(work), done = std::move(done)] {
      work({});
      done();
    });
    return [] {};
  }

  std::chrono::steady_clock::time_point now() const override {
    return clock_->now();
  }

  callback_queue held;

private:
  std::shared_ptr<executor> clock_;
};

struct replay_fixture : actor_fixture {
  ~replay_fixture() { workers->held.clear(); }

  /// Runs the flow, and gives what a replay of that run reads.
  replay_state record(const std::string& yaml) {
    options.recorded = options.journaled = true;
    output_of(yaml);
    const scratch run;
    const auto kept =
        journal::create(run.root, "", value::object(), line_codec{}).value();
    for (const auto& happened : std::exchange(events->all, {}))
      if (!std::holds_alternative<events::run_started>(happened.body))
        kept->read(happened);
    kept->flush();
    options.recorded = options.journaled = false;
    return parse_journal(run.read(journal_name), line_codec{}).value().replay;
  }

  void start_replay(replay_state recording, const std::string& yaml) {
    options.replayed =
        std::make_shared<const replay_state>(std::move(recording));
    services.executor = workers;
    start(yaml);
  }

  void run_the_only_offloaded_work() {
    BOOST_TEST_REQUIRE(workers->held.size() == 1U);
    std::exchange(workers->held, {}).front()();
    settle();
  }

  texts results_so_far() const {
    texts all;
    for (const auto& each : events->of<events::tool_finished>())
      all.push_back(text_of(each.second.result));
    return all;
  }

  std::shared_ptr<holding_executor> workers =
      std::make_shared<holding_executor>(clock);
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(a_replay, replay_fixture)

BOOST_AUTO_TEST_CASE(diffs_a_changed_prompt_in_offloaded_work) {
  start_replay(record("steps: [action: before]"), "steps: [action: after]");
  BOOST_TEST(!result.has_value());
  run_the_only_offloaded_work();
  BOOST_TEST_REQUIRE(result.has_value());
  BOOST_TEST(has(result->error, "its prompt is not the one in the recording"));
  BOOST_TEST(has(result->error, "-before\n+after"));
}

BOOST_AUTO_TEST_CASE(diffs_changed_results_in_offloaded_work_and_in_order) {
  const auto read = [](const char* path) {
    return tool_call{path, "read_file", to_json({{"path", path}})};
  };
  const auto* yaml = "{run_on: local, steps: [action: go]}";
  model->replies = {calls({read("a"), read("b"), read("c")}), says("done")};
  auto recording = record(yaml);
  for (auto& [path, checkpoints] : recording.checkpoints)
    for (const std::size_t index : {0, 2})
      checkpoints[checkpoint_names::call(1, index)] =
          share({{"result", "old"}});

  start_replay(std::move(recording), yaml);
  BOOST_TEST(warnings().empty());
  BOOST_TEST(results_so_far().empty());
  run_the_only_offloaded_work();
  BOOST_TEST(results_so_far() == (texts{"a", "b"}));
  run_the_only_offloaded_work();
  BOOST_TEST(results_so_far() == (texts{"a", "b", "c"}));
  BOOST_TEST_REQUIRE(warnings().size() == 2U);
  BOOST_TEST(has(warnings()[0], "-old\n+a"));
  BOOST_TEST(has(warnings()[1], "-old\n+c"));
  BOOST_TEST_REQUIRE(result.has_value());
  BOOST_TEST(result->output == "done");
}

BOOST_AUTO_TEST_SUITE_END()
