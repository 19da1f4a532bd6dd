#include "runtime/reuse.hpp"

#include <fcntl.h>
#include <set>

#include <fmt/format.h>

#include "providers/journal/journal.hpp"
#include "providers/state/runs.hpp"

namespace troupe::core {
namespace {

/// Each run of a chain is read whole, so the chain must have an end.
constexpr std::size_t longest_reuse_chain = 16;

result<journal_contents> read_stored_run(const std::filesystem::path& state,
                                         const std::string& id,
                                         const line_codec& codec) {
  const descriptor file{::open((run_folder(state, id) / journal_name).c_str(),
                               O_RDONLY | O_CLOEXEC)};
  if (!file)
    return fail(reason());
  return read_journal(file.get(), codec);
}

} // namespace

result<run_to_reuse> read_run_to_reuse(const std::filesystem::path& state,
                                       const std::string& name,
                                       const line_codec& codec,
                                       const replay_state* resumed) {
  const auto refusal = [&](std::string_view why) {
    return fail(fmt::format("cannot reuse {}: {}", name, why));
  };
  if (state.empty())
    return refusal("the runtime has no state_directory");
  const auto id = find_run(state, name);
  if (!id)
    return refusal(id.error().message);
  auto contents = read_stored_run(state, *id, codec);
  if (!contents)
    return refusal(contents.error().message);
  // The chain ends where a run has been deleted.
  std::set<std::string> seen{*id};
  for (std::string next{text_field(contents->settings, "reuse")};
       !next.empty() && seen.size() < longest_reuse_chain &&
       seen.insert(next).second;) {
    const auto older = read_stored_run(state, next, codec);
    if (!older)
      break;
    add_replies_not_taken(contents->replay, older->replay, next);
    next = text_field(older->settings, "reuse");
  }
  return run_to_reuse{
      *id, std::make_shared<earlier_replies>(contents->replay, resumed)};
}

} // namespace troupe::core
