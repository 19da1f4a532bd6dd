#include "tests/cli/tmux.hpp"

#include <regex>

#include <fmt/format.h>

namespace troupe::core::test {

tmux::tmux(const process_runner& owner, int columns, int rows,
           const std::string& shell) {
  client_.variables = owner.variables;
  client_.variables.insert({"LANG", "C.UTF-8"});
  client_.variables["PATH"].insert(
      0, std::filesystem::path{TROUPE_PROGRAM}.parent_path().string() + ":");
  command({"new-session", "-d", "-x", std::to_string(columns), "-y",
           std::to_string(rows), "-c", owner.folder.root,
           "PS1='>> ' exec " + shell, ";", "set", "status", "off"});
  resize(columns, rows);
  BOOST_TEST_REQUIRE(shows(">>"));
}

tmux::~tmux() {
  client_.start_program(
      {"tmux", "-S", client_.folder.root / "socket", "kill-server"});
  client_.wait();
}

std::string tmux::command(const words& arguments) {
  words whole{"tmux",      "-u", "-f",
              "/dev/null", "-S", client_.folder.root / "socket"};
  whole.insert(whole.end(), arguments.begin(), arguments.end());
  client_.start_program(whole);
  const auto ended = client_.wait();
  BOOST_TEST_REQUIRE(ended.status == 0, ended.err);
  return ended.out;
}

void tmux::type(const std::string& text) {
  command({"send-keys", "-l", "--", text});
}

void tmux::press(const std::string& key) {
  command({"send-keys", key});
}

void tmux::enter(const std::string& line) {
  type(line);
  press("Enter");
}

void tmux::resize(int columns, int rows) {
  command({"resize-window", "-x", std::to_string(columns), "-y",
           std::to_string(rows)});
}

std::string tmux::shown(const words& options) {
  words capture{"capture-pane", "-p"};
  capture.insert(capture.end(), options.begin(), options.end());
  return command(capture);
}

boost::test_tools::predicate_result tmux::shows(std::string_view text) {
  return wait_for_screen(
      [&](const std::string& now) { return now.find(text) != now.npos; });
}

boost::test_tools::predicate_result tmux::matches(const std::string& pattern) {
  return wait_for_screen(
      [wanted = std::regex{pattern}](const std::string& now) {
        return std::regex_search(now, wanted);
      });
}

boost::test_tools::predicate_result
tmux::wait_for_screen(const std::function<bool(const std::string&)>& holds) {
  std::string last;
  boost::test_tools::predicate_result came{
      eventually([&] { return holds(last = shown()); })};
  came.message() << "the screen is:\n" << last;
  return came;
}

} // namespace troupe::core::test
