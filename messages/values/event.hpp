#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "messages/values/model.hpp"

namespace troupe {

enum class status : std::uint8_t { succeeded, skipped, failed, cancelled };

constexpr std::string_view to_string(status state) {
  constexpr std::array<std::string_view, 4> names{"succeeded", "skipped",
                                                  "failed", "cancelled"};
  return names.at(static_cast<std::size_t>(state));
}

struct run_result {
  std::string run;
  status state = status::failed;
  std::string output;
  std::string error;
  token_usage usage;
  std::uint64_t model_calls = 0;
  /// For each sandbox that may still exist: its name and how to reclaim it.
  std::vector<std::string> unreleased;
  std::vector<std::filesystem::path> kept_files;
};

namespace events {

struct run_started {
  std::string run;
  std::string name;
};

struct run_finished {
  run_result result;
};

struct step_started {
  std::string_view kind;
};

struct step_finished {
  status state = status::succeeded;
  shared_value output; ///< Only of a step that succeeded.
  std::string error;
  std::chrono::nanoseconds took{};
  std::string model; ///< Only of a step that asked one.
};

struct model_answered {
  std::string model;
  shared_value text;
  std::size_t tool_calls = 0;
  token_usage usage;
};

struct retrying {
  std::string why;
  std::chrono::milliseconds delay{};
};

struct tool_started {
  std::string call;
  std::string tool;
  shared_value arguments;
};

struct tool_finished {
  std::string call;
  shared_value result;
  bool failed = false;
};

struct sandbox_changed {
  std::string sandbox;
  std::string_view state;
  std::string detail;
};

struct warning {
  std::string message;
};

} // namespace events

struct event {
  using body_type = std::variant<events::run_started, events::run_finished,
                                 events::step_started, events::step_finished,
                                 events::model_answered, events::retrying,
                                 events::tool_started, events::tool_finished,
                                 events::sandbox_changed, events::warning>;

  std::string path; ///< Of the step; empty for the run itself.
  body_type body;
  std::chrono::system_clock::time_point time = std::chrono::system_clock::now();
};

/// Where a run's events go. Any thread may call it, and no method blocks.
class event_sink {
public:
  virtual ~event_sink() = default;

  virtual void publish(event happened) = 0;

  /// True while a reader that may lose nothing is too far behind. No step
  /// starts meanwhile, which is what bounds the queue.
  virtual bool lagging() const = 0;

  /// Runs `then` once all that was published so far has been read.
  virtual void when_caught_up(std::function<void()> then) = 0;
};

} // namespace troupe
