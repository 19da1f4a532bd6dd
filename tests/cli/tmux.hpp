#pragma once

#include "tests/cli/cli_fixture.hpp"

namespace troupe::core::test {

/// Drives a real terminal, on a tmux server of its own. Its shell starts in the
/// owner's folder with troupe on its PATH, and its prompt is `>>`.
class tmux {
public:
  tmux(const process_runner& owner, int columns, int rows,
       const std::string& shell = "bash --norc");
  ~tmux();

  void type(const std::string& text);
  void press(const std::string& key);
  void enter(const std::string& line);
  void resize(int columns, int rows);

  /// Gives what is on the screen. `options` are those of `capture-pane`.
  std::string shown(const words& options = {});

  /// Waits until the screen has `text`.
  boost::test_tools::predicate_result shows(std::string_view text);

  /// Waits until the screen matches a regular expression.
  boost::test_tools::predicate_result matches(const std::string& pattern);

  std::string command(const words& arguments);

private:
  boost::test_tools::predicate_result
  wait_for_screen(const std::function<bool(const std::string&)>& holds);

  process_runner client_;
};

} // namespace troupe::core::test
