#include <random>

#include <fmt/format.h>

#include "actors/agent/tool_user.hpp"
#include "actors/bench/latencies.hpp"
#include "messages/text/command_text.hpp"
#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

using namespace std::chrono_literals;
using instant = std::chrono::steady_clock::time_point;

/// Every write makes a new file, so a trial ends early before it fills a disk.
constexpr std::size_t most_bytes_written = std::size_t{1} << 30U;

/// Numbered lines, so that a piece out of place shows.
std::string payload_of(std::size_t bytes) {
  std::string text;
  for (std::size_t line = 0; text.size() < bytes; ++line)
    fmt::format_to(std::back_inserter(text), "{:063}\n", line);
  text.resize(bytes);
  return text;
}

/// Makes tool calls as agents do, events and all, and checks and times each.
///
///   preparing --> calling --time is up--> draining --> checking --> done
class bench_actor final : public tool_user {
public:
  using tool_user::tool_user;

private:
  enum class purpose : std::uint8_t { measured, chore, beside };

  struct call {
    purpose made_for = purpose::measured;
    const char* tool = nullptr;
    value arguments;
    shared_value expected; ///< Null if any success will do.
    instant due;
  };

  const bench_case& wanted() const { return kind<steps::bench>().wanted; }
  instant now() const { return plan().executor->now(); }

  void begin() override { gather_tools(); }

  void on_tools() override {
    folder_ = ".troupe-bench-" + plan().options.id;
    payload_ = share(payload_of(wanted().bytes));
    for (const auto& script : wanted().beside)
      send({purpose::beside,
            "execute_command",
            {{"command", script}, {"timeout", 3600}}});
    do_chore(write_of(folder_ + "/read"), [this] {
      do_chore(echo_of(0), [this] {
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
    const auto& mix = wanted().mix;
    const auto drawn = random_() % (mix.commands + mix.reads + mix.writes);
    if (drawn < mix.commands)
      return echo_of(started_);
    return drawn < mix.commands + mix.reads ? read_of(folder_ + "/read")
                                            : write_of(written_file(++writes_));
  }

  /// When the next call is due. At a fixed rate, lateness moves no later call.
  instant next_due() const {
    if (wanted().rate == 0)
      return now();
    return began_ + std::chrono::round<instant::duration>(
                        1s * (static_cast<double>(started_) / wanted().rate));
  }

  void fill() {
    const auto go_on = [this] {
      is_waiting_ = false;
      fill();
    };
    while (!is_waiting_ && running_ < wanted().in_flight) {
      const auto due = next_due();
      if (started_ > 0 && (due >= began_ + wanted().length ||
                           writes_ * wanted().bytes >= most_bytes_written))
        return running_ == 0 ? check_and_finish() : void();
      if (const auto early = wanted().rate > 0 ? due - now() : 0ns;
          early > 0ns) {
        is_waiting_ = true;
        return after(std::chrono::ceil<std::chrono::milliseconds>(early),
                     go_on);
      }
      if (plan().options.events->lagging()) {
        is_waiting_ = true;
        return when_events_allow(go_on);
      }
      auto next = next_call();
      next.due = due;
      ++started_;
      ++running_;
      send(std::move(next));
    }
  }

  void do_chore(call chore, std::function<void()> then) {
    after_chore_ = std::move(then);
    chore.made_for = purpose::chore;
    send(std::move(chore));
  }

  void send(call next) {
    const auto& used = *tool_named(next.tool);
    const auto arguments =
        share(next.made_for == purpose::beside ? value(next.arguments)
                                               : std::move(next.arguments));
    forget_files_seen();
    auto planned = used.in_sandbox->plan(*arguments, session());
    if (!planned)
      return fail_step(planned.error());
    // A model is shown only so much, but the whole payload is to travel.
    if (auto* read = std::get_if<read_file>(&*planned))
      read->max_bytes = read->max_lines = wanted().bytes + 1;
    publish(events::tool_started{"", next.tool,
                                 is_shown_whole() ? arguments : nullptr});
    send_call(++last_slot_, used, arguments, std::move(*planned), checkpoint_);
    calls_.emplace(last_slot_, std::move(next));
  }

  bool is_shown_whole() const { return wanted().bytes <= shown_bytes; }

  void on_result(std::size_t slot, tool_result shown) override {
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
    if (done.made_for == purpose::chore)
      return std::exchange(after_chore_, nullptr)();
    --running_;
    last_answer_ = now();
    latencies_.add(last_answer_ - done.due);
    fill();
  }

  /// A write's own result shows nothing of what it wrote.
  void check_and_finish() {
    const auto tidy_up = [this] {
      do_chore(command_of("rm -r " + folder_), [this] { report(); });
    };
    if (writes_ == 0)
      return tidy_up();
    do_chore(read_of(written_file(writes_)), [this, tidy_up] {
      do_chore(command_of(fmt::format("echo $(find {}/written -type f -exec "
                                      "cat {{}} + | wc -c)",
                                      folder_),
                          share(fmt::format("{}\n", writes_ * wanted().bytes))),
               tidy_up);
    });
  }

  void report() {
    auto taken = last_answer_ - began_;
    if (wanted().rate > 0)
      taken = std::max(taken, next_due() - began_);
    const auto seconds = std::chrono::duration<double>{taken}.count();
    const auto calls = static_cast<double>(latencies_.count());
    const bool has_payload = wanted().mix.reads + wanted().mix.writes > 0;
    const value figures{
        {"mix", wanted().mix.name},
        {"bytes", has_payload ? value(wanted().bytes) : value{}},
        {"in_flight", wanted().in_flight},
        {"rate", wanted().rate > 0 ? value(wanted().rate) : value{}},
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

  const std::string checkpoint_{checkpoint_names::result};
  std::string folder_;
  shared_value payload_;
  std::minstd_rand random_; // NOLINT: the same calls every time, on purpose.
  std::unordered_map<std::size_t, call> calls_;
  std::function<void()> after_chore_;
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

step_handle spawn_kind(caf::actor_system& system, step_setup setup,
                       const steps::bench&) {
  return spawn_as<bench_actor>(system, std::move(setup));
}

} // namespace troupe::core
