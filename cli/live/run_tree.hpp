#pragma once

#include <list>
#include <set>
#include <unordered_map>

#include "messages/values/event.hpp"

namespace troupe::core::cli {

using moment = std::chrono::system_clock::time_point;

struct branch_tally {
  events::branches_counted count;
  /// Where its rate is measured from: after the branches that a resume recalls.
  moment since;
  std::size_t ended_before = 0;
};

struct step_node {
  enum class busy : std::uint8_t {
    otherwise,
    waiting_for_model,
    thinking,
    in_tool,    ///< `subject` is the tool, and `detail` its arguments.
    in_command, ///< `detail` is the command.
    retrying,   ///< `subject` is why.
  };

  /// A fan-out that is shown as one bar, and keeps no branch that went well.
  bool is_folded() const { return branches && branches->count.all > 8; }

  std::string_view path;
  std::string_view kind;
  moment began;
  std::optional<status> ending;
  std::chrono::nanoseconds took{};
  std::uint64_t tokens = 0; ///< Its descendants' too.
  busy doing = busy::otherwise;
  std::string subject; ///< Once it has ended, its error.
  shared_value detail;
  std::unique_ptr<branch_tally> branches;
  step_node* parent = nullptr;
  std::list<step_node*> running;
  std::list<step_node*> ended;
  std::list<step_node*>::iterator place; ///< In one of its parent's lists.
  std::size_t forgotten = 0;             ///< Children that left `ended`.
};

/// A run as it stands. It holds the running steps and a few that have ended,
/// and an event costs the same however wide the run is.
class run_tree {
public:
  void take(const event& happened);

  std::string name;
  step_node root;
  std::set<std::string> models;
  std::map<std::string, events::sandbox_changed> sandboxes; ///< Until closed.

private:
  struct path_hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  /// The step at `path`, or else the nearest above it.
  step_node& nearest(std::string_view path);
  void start(const event& happened, std::string_view kind);
  void finish(step_node& step, const events::step_finished& body, moment when);
  void forget(step_node& step);
  void forget_children(step_node& step);

  std::unordered_map<std::string, step_node, path_hash, std::equal_to<>> steps_;
};

} // namespace troupe::core::cli
