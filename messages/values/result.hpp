#pragma once

// How failures are returned inside troupe.

#include <cstdint>
#include <string>

#include <tl/expected.hpp>

namespace troupe::core {

/// What a receiver may do about a failure.
enum class fault : std::uint8_t {
  refused,      ///< Asking again would give the same answer.
  transient,    ///< Asking again may work.
  cancelled,    ///< The caller cancelled the request.
  fatal,        ///< No step may retry or skip it: the run ends.
  sandbox_lost, ///< There is no sandbox. The call may or may not have run.
  /// As `sandbox_lost`, but the sandbox was one branch's own. The failure stops
  /// at that branch.
  branch_lost,
};

struct error {
  fault kind = fault::refused;
  std::string message;
  /// The `errno` that says why a call was refused, or 0.
  int number = 0;

  bool ends_the_run() const { return kind >= fault::fatal; }
};

template <class T>
using result = tl::expected<T, error>;

inline tl::unexpected<error> fail(std::string message,
                                  fault kind = fault::refused) {
  return tl::unexpected<error>{error{kind, std::move(message)}};
}

inline tl::unexpected<error> fail_as(int number, std::string message) {
  return tl::unexpected<error>{
      error{fault::refused, std::move(message), number}};
}

inline tl::unexpected<error> fail(error why) {
  return tl::unexpected<error>{std::move(why)};
}

} // namespace troupe::core
