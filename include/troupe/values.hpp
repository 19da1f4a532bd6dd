#pragma once

// The values that troupe's calls take and return. Errors are returned as
// values.

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>
#include <tl/expected.hpp>

namespace troupe {

namespace core {
/// The library reaches the private parts of its public classes through this.
struct private_access;
} // namespace core

/// A JSON value: text, a number, a list or a mapping.
using value = nlohmann::ordered_json;

using duration = std::chrono::milliseconds;

/// What went wrong with a call to a `sandbox`. Later releases may add kinds.
enum class error_kind : std::uint8_t {
  other,
  invalid, ///< The settings or the arguments are wrong.
  not_found,
  already_exists,
  permission_denied,
  is_a_folder,
  not_a_folder,
  too_large, ///< A file is over the limit that the caller set.
  no_space,
  input_closed, ///< The process takes no more input.
  unknown_user,
  unsupported, ///< This kind of sandbox cannot do it.
  cancelled,
  /// The sandbox did not start, or has ended. The call may or may not have run.
  sandbox_lost,
};

/// Why a call failed.
struct error {
  std::string message{};
  /// In a model's error, true means that the request is worth making again.
  bool transient = false;
  error_kind kind = error_kind::other;
};

/// Either a result or an `error`.
template <class T>
using expected = tl::expected<T, error>;

/// Makes an error that converts to any `expected`.
inline tl::unexpected<error> fail(std::string message, bool transient = false) {
  return tl::unexpected<error>{error{std::move(message), transient}};
}

/// The tokens and model calls that a run or an agent has used.
struct usage {
  std::uint64_t input_tokens = 0;
  std::uint64_t output_tokens = 0;
  std::uint64_t cached_tokens = 0; ///< These are counted in `input_tokens` too.
  std::uint64_t model_calls = 0;
  std::optional<double> cost{}; ///< In US dollars, if every price is known.
};

/// How the items of a run's loops, and the branches of its `parallel` steps,
/// ended.
struct item_counts {
  std::uint64_t succeeded = 0;
  std::uint64_t failed = 0;
  std::uint64_t skipped = 0;
};

/// An approval that a run is waiting for. See `run_options::approve_later`.
struct question {
  std::string id{};
  std::string path{};    ///< The path of the step that asks.
  std::string subject{}; ///< This text is untrusted.
};

/// Only a run with `run_options::approve_later` ends as `waiting`.
enum class status : std::uint8_t { succeeded, failed, cancelled, waiting };

std::string_view to_string(status state);

/// How a run ended. It converts to true if the run succeeded.
struct run_result {
  /// The run's id. It is empty if nothing was started, and `error` then lists
  /// every problem, one on each line.
  std::string id{};
  troupe::status status = troupe::status::failed;
  std::string output{};
  std::string error{};
  troupe::usage usage{};
  std::map<std::string, troupe::usage> usage_by_agent{};
  /// One entry for each sandbox that may still exist, with its name and how to
  /// reclaim it.
  std::vector<std::string> unreleased{};
  /// The workspaces that changed, if the run was asked to keep them.
  std::vector<std::filesystem::path> workspaces{};
  item_counts items{};
  std::vector<question> waiting{};
  std::uint64_t replies_reused = 0;
  std::uint64_t spans_dropped = 0; ///< See `run_options::trace`.

  explicit operator bool() const { return status == troupe::status::succeeded; }
};

/// Something that happened in a run. Each event matches one line of the
/// command's `--events` file.
struct event {
  std::string type{};
  /// The step's path, or empty for an event of the run itself.
  std::string path{};
  value fields{}; ///< Every field of that line.
  /// How many events were dropped just before this one because their reader was
  /// too far behind.
  std::size_t missed = 0;
};

namespace detail {

template <class T>
inline constexpr bool is_expected = false;

template <class T>
inline constexpr bool is_expected<expected<T>> = true;

/// Calls a function that returns nothing, a value, or an `expected` of either,
/// and converts the result.
template <class Function>
expected<value> value_from(Function&& function) {
  using given = decltype(function());
  if constexpr (std::is_void_v<given>) {
    function();
    return value{};
  } else if constexpr (is_expected<given>) {
    auto outcome = function();
    if (!outcome)
      return tl::unexpected<error>{std::move(outcome.error())};
    if constexpr (std::is_void_v<typename given::value_type>)
      return value{};
    else
      return value(std::move(*outcome));
  } else {
    return value(function());
  }
}

} // namespace detail

} // namespace troupe
