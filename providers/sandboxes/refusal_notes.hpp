#pragma once

#include <map>
#include <set>

#include <fmt/format.h>

#include "messages/values/sandbox.hpp"

namespace troupe::core {

/// Tells a model why a connection was refused while its command ran. Few
/// programs print what their proxy said.
class refusal_notes {
public:
  void on_sent(request_id id, const sandbox_call& call) {
    const auto* command = std::get_if<run_command>(&call);
    if ((command != nullptr && command->for_model) ||
        std::holds_alternative<start_process>(call) ||
        std::holds_alternative<use_process>(call))
      notes_[id];
  }

  /// Returns whether the user should hear of this refusal, which is once for
  /// each of the first destinations.
  bool add(const connection_refused& refusal) {
    const auto to = authority_of(refusal.to);
    const auto line =
        fmt::format("\n[The sandbox may not reach {}: {}.]", to, refusal.why);
    for (auto& [id, note] : notes_)
      if (note.size() < 1024 && note.find(line) == note.npos)
        note += line;
    return told_.size() < most_told && told_.insert(to).second;
  }

  void on_answered(request_id id, sandbox_reply& reply) {
    const auto note = notes_.extract(id);
    if (!note || !reply)
      return;
    auto* report = std::get_if<process_report>(&*reply);
    auto& printed = report != nullptr ? report->so_far.out
                                      : std::get<command_outcome>(*reply).err;
    (printed.left_out > 0 || !printed.tail.empty() ? printed.tail
                                                   : printed.head) +=
        note.mapped();
  }

private:
  static constexpr std::size_t most_told = 100;

  std::map<request_id, std::string> notes_;
  std::set<std::string> told_;
};

} // namespace troupe::core
