#pragma once

// What troupe's calls take and give. Errors are values.

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>
#include <tl/expected.hpp>

namespace troupe {

namespace core {
struct private_access; // How the library reaches the private parts of its
                       // classes.
} // namespace core

/// Text, a number, a list or a mapping.
using value = nlohmann::ordered_json;

using duration = std::chrono::milliseconds;

struct error {
  std::string message{};
  /// Of a model: the request is worth making again.
  bool transient = false;
};

template <class T>
using expected = tl::expected<T, error>;

inline tl::unexpected<error> fail(std::string message, bool transient = false) {
  return tl::unexpected<error>{error{std::move(message), transient}};
}

struct usage {
  std::uint64_t input_tokens = 0;
  std::uint64_t output_tokens = 0;
  std::uint64_t cached_tokens = 0; ///< A part of `input_tokens`.
  std::uint64_t model_calls = 0;
};

enum class status : std::uint8_t { succeeded, failed, cancelled };

std::string_view to_string(status state);

struct run_result {
  /// Empty if nothing was started; `error` then has every problem, one a line.
  std::string id{};
  troupe::status status = troupe::status::failed;
  std::string output{};
  std::string error{};
  troupe::usage usage{};
  std::map<std::string, troupe::usage> usage_by_agent{};
  /// For each sandbox that may still exist: its name, and how to reclaim it.
  std::vector<std::string> unreleased{};
  /// The workspaces that changed, if the run was asked to keep them.
  std::vector<std::filesystem::path> workspaces{};

  explicit operator bool() const { return status == troupe::status::succeeded; }
};

/// One line of the command's `--events`.
struct event {
  std::string type{};
  std::string path{}; ///< Of the step; empty for the run itself.
  value fields{};     ///< All of the line.
  /// How many events were dropped just before this one, since their reader was
  /// too far behind.
  std::size_t missed = 0;
};

namespace detail {

template <class T>
inline constexpr bool is_expected = false;

template <class T>
inline constexpr bool is_expected<expected<T>> = true;

/// Calls a function that gives nothing, a value, or an `expected` of either.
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
