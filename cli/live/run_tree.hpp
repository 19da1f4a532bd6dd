#pragma once

// The state of a run that the live view draws, kept up to date from events.

#include <list>
#include <set>
#include <unordered_map>

#include "messages/values/event.hpp"

namespace troupe::core::cli {

using moment = std::chrono::system_clock::time_point;

struct branch_tally {
  events::branches_counted count;
  /// The time from which the rate is measured. It follows the branches that a
  /// resume restores.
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
    retrying,   ///< `subject` is the reason.
    asking,     ///< `subject` is what needs approval.
  };

  /// A folded fan-out is shown as one bar, and keeps no branch that succeeded.
  bool is_folded() const { return branches && branches->count.all > 8; }

  std::string_view path;
  std::string_view kind;
  moment began;
  std::optional<status> ending;
  std::chrono::nanoseconds took{};
  token_usage used; ///< This includes the step's descendants.
  std::uint32_t calls_in_flight = 0;
  busy doing = busy::otherwise;
  std::string subject; ///< Once the step has ended, this is its error.
  shared_value detail;
  std::unique_ptr<branch_tally> branches;
  step_node* parent = nullptr;
  std::list<step_node*> running;
  std::list<step_node*> ended;
  /// The step's position in one of its parent's lists.
  std::list<step_node*>::iterator place;
  std::size_t forgotten = 0; ///< How many children were dropped from `ended`.
};

/// A run's current state. The tree holds the running steps and a few that have
/// ended, so an event costs the same however wide the run is.
class run_tree {
public:
  void take(const event& happened);

  std::string name;
  step_node root;
  std::set<std::string> models;
  std::uint64_t replies_reused = 0;
  /// The sandboxes that have not closed.
  std::map<std::string, events::sandbox_changed> sandboxes;

private:
  struct path_hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  /// Returns the step at `path`, or else its nearest ancestor.
  step_node& nearest(std::string_view path);
  void start(const event& happened, std::string_view kind);
  void finish(step_node& step, const events::step_finished& body, moment when);
  void forget(step_node& step);
  void forget_children(step_node& step);

  std::unordered_map<std::string, step_node, path_hash, std::equal_to<>> steps_;
};

} // namespace troupe::core::cli
