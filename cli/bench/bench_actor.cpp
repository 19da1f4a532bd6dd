#include "cli/bench/bench_actor.hpp"

#include <random>

#include <fmt/format.h>

#include "actors/agent/tool_set.hpp"
#include "actors/base/step_factory.hpp"
#include "cli/bench/latencies.hpp"
#include "messages/text/command_text.hpp"
#include "messages/text/text.hpp"

namespace troupe::core::cli {
namespace {

using namespace std::chrono_literals;
using instant = std::chrono::steady_clock::time_point;

/// Every write makes a new file, so a case ends early before it fills a disk.
constexpr std::size_t most_bytes_written = std::size_t{1} << 30U;

/// The payload's lines are numbered, so that a misplaced chunk is noticed.
std::string payload_of(std::size_t bytes) {
  std::string text;
  for (std::size_t line = 0; text.size() < bytes; ++line)
    fmt::format_to(std::back_inserter(text), "{:063}\n", line);
  text.resize(bytes);
  return text;
}

/// Makes tool calls as an agent does, with the same events, and checks and
/// times each call.
///
///   preparing --> calling --time is up--> draining --> checking --> done
class bench_actor final : public step_actor {
public:
  bench_actor(caf::actor_config& config, step_setup setup,
              const bench_case* measured)
      : step_actor(config, std::move(setup)), case_(*measured) {}

private:
  enum class purpose : std::uint8_t { measured, untimed, beside };

  struct call {
    purpose made_for = purpose::measured;
    const char* tool = nullptr;
    value arguments;
    shared_value expected; ///< Null if any success will do.
    instant due;
  };

  instant now() const { return plan().executor->now(); }

  void begin() override {
    tools_.gather([this] { prepare(); });
  }

  void on_call(request_id id, sandbox_reply reply) override {
    tools_.on_sandbox_reply(id, std::move(reply));
  }

  void prepare() {
    folder_ = ".troupe-bench-" + plan().options.id;
    payload_ = share(payload_of(case_.bytes));
    for (const auto& script : case_.beside)
      send({purpose::beside,
            "execute_command",
            {{"command", script}, {"timeout", 3600}}});
    send_untimed(write_of(folder_ + "/read"), [this] {
      send_untimed(echo_of(0), [this] {
        began_ = now();
        fill();
      });
    });
  }

  static call command_of(std::string script, shared_value expected = nullptr) {
    return {.tool = "execute_command",
            .arguments = mapping_of("command", std::move(script)),
            .expected = std::move(expected)};
  }

  static call echo_of(std::size_t number) {
    return command_of(fmt::format("echo {}", number),
                      share(fmt::format("{}\n", number)));
  }

  call read_of(std::string file) const {
    return {.tool = "read_file",
            .arguments = mapping_of("path", std::move(file)),
            .expected = payload_};
  }

  call write_of(const std::string& file) const {
    auto arguments = mapping_of("path", file);
    arguments["content"] = *payload_;
    return {.tool = "write_file",
            .arguments = std::move(arguments),
            .expected = share("Wrote " + file)};
  }

  static value mapping_of(const char* name, std::string text) {
    auto mapping = value::object();
    mapping.get_ref<value::object_t&>().reserve(2);
    mapping[name] = std::move(text);
    return mapping;
  }

  std::string written_file(std::size_t number) const {
    return fmt::format("{}/written/{}", folder_, number);
  }

  call next_call() {
    const auto& mix = case_.mix;
    const auto drawn = random_() % (mix.commands + mix.reads + mix.writes);
    if (drawn < mix.commands)
      return echo_of(started_);
    return drawn < mix.commands + mix.reads ? read_of(folder_ + "/read")
                                            : write_of(written_file(++writes_));
  }

  /// At a fixed rate, a late call does not move the times of the calls after
  /// it.
  instant next_due() const {
    if (case_.rate == 0)
      return now();
    return began_ + std::chrono::round<instant::duration>(
                        1s * (static_cast<double>(started_) / case_.rate));
  }

  /// Starts calls until enough are in flight, the next is not yet due, or the
  /// time is up.
  void fill() {
    const auto carry_on = [this] {
      is_waiting_ = false;
      fill();
    };
    while (!is_waiting_ && running_ < case_.in_flight) {
      const auto due = next_due();
      if (started_ > 0 && (due >= began_ + case_.length ||
                           writes_ * case_.bytes >= most_bytes_written))
        return running_ == 0 ? check_and_finish() : void();
      if (const auto early = case_.rate > 0 ? due - now() : 0ns; early > 0ns) {
        is_waiting_ = true;
        return after(std::chrono::ceil<std::chrono::milliseconds>(early),
                     carry_on);
      }
      if (plan().options.events->lagging()) {
        is_waiting_ = true;
        return when_events_allow(carry_on);
      }
      auto next = next_call();
      next.due = due;
      ++started_;
      ++running_;
      send(std::move(next));
    }
  }

  void send_untimed(call next, std::function<void()> then) {
    after_untimed_ = std::move(then);
    next.made_for = purpose::untimed;
    send(std::move(next));
  }

  void send(call next) {
    const auto& used = *tools_.find(next.tool);
    const auto arguments =
        share(next.made_for == purpose::beside ? value(next.arguments)
                                               : std::move(next.arguments));
    tools_.forget_files_seen();
    auto planned = tools_.plan_call(used, *arguments);
    if (!planned)
      return fail_step(planned.error());
    // A model's read is capped, but the benchmark reads the whole payload.
    if (auto* read = std::get_if<read_file>(&*planned))
      read->max_bytes = read->max_lines = case_.bytes + 1;
    publish(events::tool_started{"", next.tool,
                                 is_shown_whole() ? arguments : nullptr});
    tools_.send_to_sandbox(used, arguments, std::move(*planned), checkpoint_,
                           [this, slot = ++last_slot_](tool_result shown) {
                             on_result(slot, std::move(shown));
                           });
    calls_.emplace(last_slot_, std::move(next));
  }

  bool is_shown_whole() const { return case_.bytes <= shown_bytes; }

  void on_result(std::size_t slot, tool_result shown) {
    auto done = std::move(calls_.extract(slot).mapped());
    if (shown.failed || (done.expected && shown.text != text_of(done.expected)))
      return fail_step(
          {.message = fmt::format("{} gave a wrong result: {}", done.tool,
                                  excerpt(shown.text))});
    if (shown.text.size() > shown_bytes)
      shown.text = excerpt(shown.text, shown_bytes);
    publish(events::tool_finished{"", share(std::move(shown.text)), false,
                                  checkpoint_});
    if (done.made_for == purpose::beside)
      return send(std::move(done));
    if (done.made_for == purpose::untimed)
      return std::exchange(after_untimed_, nullptr)();
    --running_;
    last_answer_ = now();
    latencies_.add(last_answer_ - done.due);
    fill();
  }

  /// A write's result does not show what was written, so the files are read
  /// back before they are removed.
  void check_and_finish() {
    const auto clean_up = [this] {
      send_untimed(command_of("rm -r " + folder_), [this] { report(); });
    };
    if (writes_ == 0)
      return clean_up();
    send_untimed(read_of(written_file(writes_)), [this, clean_up] {
      send_untimed(
          command_of(fmt::format("echo $(find {}/written -type f -exec "
                                 "cat {{}} + | wc -c)",
                                 folder_),
                     share(fmt::format("{}\n", writes_ * case_.bytes))),
          clean_up);
    });
  }

  void report() {
    auto taken = last_answer_ - began_;
    if (case_.rate > 0)
      taken = std::max(taken, next_due() - began_);
    const auto seconds = std::chrono::duration<double>{taken}.count();
    const auto calls = static_cast<double>(latencies_.count());
    const bool has_payload = case_.mix.reads + case_.mix.writes > 0;
    const value figures{{"mix", case_.mix.name},
                        {"bytes", has_payload ? value(case_.bytes) : value{}},
                        {"in_flight", case_.in_flight},
                        {"rate", case_.rate > 0 ? value(case_.rate) : value{}},
                        {"calls", latencies_.count()},
                        {"seconds", seconds},
                        {"calls_per_second", calls / std::max(seconds, 1e-9)},
                        {"p50_us", latencies_.microseconds_at(0.5)},
                        {"p99_us", latencies_.microseconds_at(0.99)},
                        {"p999_us", latencies_.microseconds_at(0.999)}};
    const auto& before = context().previous.text;
    finish(step_outcome::of(step_output::of(
        share((before ? text_of(before) : "") + to_json(figures) + "\n"))));
  }

  const bench_case& case_;
  tool_set tools_{*this};
  const std::string checkpoint_{checkpoint_names::result};
  std::string folder_;
  shared_value payload_;
  std::minstd_rand random_; // NOLINT: the same calls every time, on purpose.
  std::unordered_map<std::size_t, call> calls_;
  std::function<void()> after_untimed_;
  latencies latencies_;
  instant began_;
  instant last_answer_;
  std::size_t last_slot_ = 0;
  std::size_t started_ = 0;
  std::size_t running_ = 0;
  std::size_t writes_ = 0;
  bool is_waiting_ = false;
};

} // namespace

steps::custom bench_step(bench_case measured) {
  return {.key = "bench",
          .tools = std::vector<std::string>{"execute_command", "read_file",
                                            "write_file"},
          .factory = factory_of<bench_actor>(std::move(measured))};
}

} // namespace troupe::core::cli
