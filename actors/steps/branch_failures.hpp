#pragma once

#include "actors/base/checkpoints.hpp"
#include "flows/step.hpp"

namespace troupe::core {

/// The failures of a fan-out that goes on after them.
///
/// Under `on_failure: continue` a failure is a result, so it is a checkpoint
/// and a resumed run does not try the branch again. But if the failures fail
/// the step itself, a resume is the user's wish to try them again.
///
/// Under `finish`, the same holds in a run that approves later, where a resume
/// may only be the answer to another branch's question.
class branch_failures {
public:
  void attach(const checkpoints& stored, const steps::fan_out& together,
              std::size_t branches, bool approves_later);

  std::size_t count() const { return count_; }
  bool are_too_many() const { return count_ > most_; }

  /// Returns why the branch failed before the run was resumed, if that stands.
  std::optional<error> restored(std::size_t index) const;

  void add(std::size_t index, const error& why, bool is_restored);

  /// Returns the error with which the step at `path` fails, and lets a resumed
  /// run try the failed branches again.
  error give_up(const std::string& path) const;

private:
  const checkpoints* stored_ = nullptr;
  bool are_results_ = false;
  std::size_t branches_ = 0;
  std::size_t most_ = SIZE_MAX;
  std::uint64_t times_given_up_ = 0;
  std::size_t count_ = 0;
  std::map<std::size_t, std::string> first_;
};

} // namespace troupe::core
