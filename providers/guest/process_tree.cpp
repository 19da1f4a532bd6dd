#include "providers/guest/process_tree.hpp"

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <unordered_map>
#include <unordered_set>

#include <sys/wait.h>

#include "providers/guest/folder.hpp"

namespace troupe::core::guest {
namespace {

struct process {
  pid_t id = 0;
  pid_t session = 0;
};

using by_parent = std::unordered_multimap<pid_t, process>;

std::string read_proc(pid_t id, const char* name) {
  return contents_of("/proc/" + std::to_string(id) + "/" + name);
}

// NOLINTBEGIN(bugprone-unchecked-string-to-number-conversion): the kernel wrote
// the numbers, and an entry that is not a process gives 0.
by_parent list_processes() {
  by_parent all;
  for (const auto& entry : entries_of(open_folder(AT_FDCWD, "/proc"))) {
    process next{.id = std::atoi(entry.first.c_str())};
    const auto stat = next.id > 0 ? read_proc(next.id, "stat") : "";
    // The program's name, in parentheses, may itself hold any character.
    const auto name_end = stat.rfind(')');
    pid_t parent = 0;
    if (name_end != std::string::npos &&
        std::sscanf(&stat[name_end], ") %*c %d %*d %d", &parent,
                    &next.session) == 2)
      all.emplace(parent, next);
  }
  return all;
}
// NOLINTEND(bugprone-unchecked-string-to-number-conversion)

/// Kills until a scan finds no new process, since a process may fork meanwhile.
template <class Chosen>
void kill_trees(Chosen is_chosen) {
  std::unordered_set<pid_t> killed;
  for (int round = 0; round < 100; ++round) {
    const auto all = list_processes();
    const auto before = killed.size();
    std::vector<std::pair<pid_t, bool>> parents{{::getpid(), false}};
    while (!parents.empty()) {
      const auto [parent, parent_dies] = parents.back();
      parents.pop_back();
      for (auto [at, end] = all.equal_range(parent); at != end; ++at) {
        const bool dies = parent_dies || is_chosen(at->second);
        if (dies && killed.insert(at->second.id).second)
          ::kill(at->second.id, SIGKILL);
        parents.emplace_back(at->second.id, dies);
      }
    }
    if (killed.size() == before)
      return;
  }
}

/// A shell that has only just been started does not lead its group yet.
void signal_shell(pid_t shell, int signal) {
  if (shell == no_session)
    return;
  ::kill(shell, signal);
  ::kill(-shell, signal);
}

} // namespace

void kill_marked(const std::vector<process_marks>& doomed) {
  // Shells are stopped first, so that none runs its next command when its child
  // dies.
  for (const auto& command : doomed)
    signal_shell(command.session, SIGSTOP);
  kill_trees([&](const process& next) {
    const auto environment = read_proc(next.id, "environ");
    return std::any_of(doomed.begin(), doomed.end(), [&](const auto& command) {
      return next.session == command.session ||
             environment.find(command.variable + '\0') != std::string::npos;
    });
  });
  // Killing the shells' groups works even where /proc is missing.
  for (const auto& command : doomed)
    signal_shell(command.session, SIGKILL);
}

void kill_descendants() {
  // The loop is bounded, because a process that changed its user cannot be
  // killed.
  for (int round = 0; round < 200; ++round) {
    pid_t reaped = 0;
    do
      reaped = ::waitpid(-1, nullptr, WNOHANG);
    while (reaped > 0);
    if (reaped < 0)
      return;
    if (::getpid() == 1)
      ::kill(-1, SIGKILL);
    else
      kill_trees([](const process&) { return true; });
    ::usleep(static_cast<useconds_t>(100 * (round + 1)));
  }
}

} // namespace troupe::core::guest
