#pragma once

#include "flows/text_template.hpp"

namespace troupe::core {

/// Finds the branch that `merge: best` keeps: the first with the highest score.
class best_branch {
public:
  /// Remembers what a branch was given, which its `score` may read.
  void start(std::size_t index, step_context given) {
    given_[index] = std::move(given);
  }

  /// Scores a branch that has ended. One that did not succeed cannot win.
  void end(std::size_t index, const step_outcome& outcome,
           const text_template& score, const warner& warn);

  struct winner {
    std::size_t index = 0;
    double score = 0;
    step_output output;
    bindings set;
  };

  const std::optional<winner>& found() const { return best_; }

  /// Says why no branch has won.
  std::string why_none() const;

private:
  std::map<std::size_t, step_context> given_;
  std::optional<winner> best_;
  std::optional<std::string> first_unscored_;
};

} // namespace troupe::core
