#include "runtime/run_journal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "providers/state/runs.hpp"

namespace troupe::core {
namespace {

error in_journal_of(const claimed_run& run, const error& why) {
  return run.refusal(why.kind == fault::transient
                         ? why.message
                         : fmt::format("{}: {}",
                                       (run.folder / journal_name).string(),
                                       why.message));
}

} // namespace

result<std::shared_ptr<journal>> begin_journal(const run_options& options,
                                               const std::string& name,
                                               value settings,
                                               const line_codec& codec) {
  auto& given = settings["variables"] = value::object();
  for (const auto& [variable, content] : options.variables)
    given[variable] = *content;
  if (options.input)
    settings["input"] = *options.input;
  return journal::create(run_folder(options.state_directory, options.id), name,
                         settings, codec);
}

result<claimed_run> claimed_run::claim(const std::filesystem::path& state,
                                       const std::string& name,
                                       const line_codec& codec) {
  const auto found = find_run(state, name);
  if (!found)
    return fail(found.error());
  claimed_run run{.id = *found, .folder = run_folder(state, *found)};
  auto claimed = claim_journal(run.folder);
  if (!claimed)
    return fail(in_journal_of(run, claimed.error()));
  run.file = std::move(*claimed);
  if (const auto done = run.read(codec); !done)
    return fail(done.error());
  return run;
}

result<void> claimed_run::read(const line_codec& codec) {
  auto contents = read_journal(file.get(), codec);
  if (!contents)
    return fail(in_journal_of(*this, contents.error()));
  contents = std::move(*contents);
  return {};
}

result<std::shared_ptr<journal>> claimed_run::go_on(value changed_settings,
                                                    const line_codec& codec,
                                                    run_options& into) {
  if (const auto& lost = contents.lost_from_settings; !lost.empty())
    return fail(refusal(fmt::format(
        "its workflow or input held the value of {}, which was taken for a "
        "key and not stored: give that the value it had",
        fmt::join(lost, " and "))));
  into.id = id;
  const auto& input = field(contents.settings, "input");
  into.input = input.is_null() ? nullptr : share(input);
  into.variables.clear();
  for (const auto& each : field(contents.settings, "variables").items())
    into.variables[each.key()] = share(each.value());
  into.resumed =
      std::make_shared<const replay_state>(std::move(contents.replay));
  return std::make_shared<journal>(std::move(file), contents,
                                   std::move(changed_settings), codec);
}

std::vector<std::string> claimed_run::gaps() const {
  std::vector<std::string> all;
  all.reserve(contents.lost_from_checkpoints.size() + 1);
  for (const auto& name : contents.lost_from_checkpoints)
    all.push_back(fmt::format(
        "an earlier result held the value of {0}, which has changed "
        "or is not set; it now reads withheld:{0}",
        name));
  if (contents.ending.is_null() && !contents.boot.empty() &&
      contents.boot != boot_id())
    all.emplace_back("the machine has restarted since this run was "
                     "interrupted, so its last moments may be missing "
                     "from its journal or from its files");
  return all;
}

error claimed_run::refusal(std::string_view why) const {
  return {.message = fmt::format("cannot resume {}: {}", id, why)};
}

} // namespace troupe::core
