#include "runtime/reuse.hpp"

#include <fcntl.h>

#include <fmt/format.h>

#include "providers/journal/journal.hpp"
#include "providers/state/runs.hpp"

namespace troupe::core {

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
  const descriptor file{::open((run_folder(state, *id) / journal_name).c_str(),
                               O_RDONLY | O_CLOEXEC)};
  if (!file)
    return refusal(reason());
  const auto contents = read_journal(file.get(), codec);
  if (!contents)
    return refusal(contents.error().message);
  return run_to_reuse{
      *id, std::make_shared<earlier_replies>(contents->replay, resumed)};
}

} // namespace troupe::core
