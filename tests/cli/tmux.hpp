#pragma once

#include "tests/cli/user.hpp"

namespace troupe::core::test {

/// A real terminal, on a server of its own, with a shell in the user's folder
/// and troupe on its PATH. The prompt is `>>`.
class tmux {
public:
  tmux(user& owner, int columns, int rows,
       const std::string& shell = "bash --norc");
  ~tmux();

  void type(const std::string& text);
  void press(const std::string& key);
  void enter(const std::string& line);
  void resize(int columns, int rows);

  /// What is on the screen, with any options of `capture-pane`.
  std::string shown(const words& options = {});

  /// Waits until the screen has `text`.
  boost::test_tools::predicate_result shows(std::string_view text);

  /// Waits until the screen matches a regular expression.
  boost::test_tools::predicate_result matches(const std::string& pattern);

  std::string command(const words& arguments);

private:
  boost::test_tools::predicate_result
  comes_to(const std::function<bool(const std::string&)>& holds);

  user client_;
};

} // namespace troupe::core::test
