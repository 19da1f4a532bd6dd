#include "library/run_files.hpp"

#include "providers/reclaim.hpp"
#include "providers/store/recording.hpp"
#include "providers/store/runs.hpp"

namespace troupe {
namespace {

using journal_ptr = std::shared_ptr<core::journal>;

core::result<journal_ptr> begin_journal(const std::string& name,
                                        const core::line_codec& codec,
                                        const core::run_options& options) {
  value settings{{"embedded", true}, {"variables", value::object()}};
  for (const auto& [variable, content] : options.variables)
    settings["variables"][variable] = *content;
  if (options.input)
    settings["input"] = *options.input;
  return core::journal::create(options.state_directory / "runs" / options.id,
                               name, settings, codec);
}

core::result<journal_ptr> reopen_journal(const std::string& run,
                                         const core::line_codec& codec,
                                         const core::environment& host,
                                         core::run_options& into) {
  const auto found = core::find_run(into.state_directory, run);
  if (!found)
    return core::fail(found.error());
  into.id = *found;
  auto claimed = core::claim_journal(into.state_directory / "runs" / into.id);
  auto past = claimed ? core::read_journal(claimed->get(), codec)
                      : core::fail(claimed.error());
  if (!past)
    return core::fail(
        fmt::format("cannot resume {}: {}", run, past.error().message));
  if (core::field(past->settings, "embedded") != true)
    return core::fail(
        fmt::format("the command began {0}; use: troupe resume {0}", into.id));
  if (const auto gone = core::end_sandboxes_of(
          into.id, into.state_directory / "leases", host);
      !gone)
    return core::fail(gone.error());
  const auto& input = core::field(past->settings, "input");
  into.input = input.is_null() ? nullptr : core::share(input);
  into.variables.clear();
  for (const auto& each : core::field(past->settings, "variables").items())
    into.variables[each.key()] = core::share(each.value());
  into.resumed = std::make_shared<const core::past_run>(std::move(past->past));
  return std::make_shared<core::journal>(std::move(*claimed), *past, value{},
                                         codec);
}

} // namespace

core::result<run_files>
run_files::open(const core::insider::runtime_parts& runtime,
                const run_options& asked, const std::string& name,
                core::run_options& into) {
  run_files made;
  into.journaled = asked.journal || !asked.resume.empty();
  into.keeps_workspaces = into.journaled || asked.keep_workspace;
  if (into.keeps_workspaces && into.state_directory.empty())
    return core::fail("keep_workspace, journal and resume need the runtime to "
                      "have a state_directory");
  if (!into.journaled && asked.record.empty() && asked.replay.empty())
    return made;
  if (!asked.record.empty() &&
      (!asked.resume.empty() || asked.record == asked.replay))
    return core::fail("a resumed run cannot be recorded, nor a replay over its "
                      "own recording");
  const core::line_codec codec{core::secrets_in(runtime.host)};
  if (!asked.replay.empty()) {
    auto past = core::read_recording(asked.replay, codec);
    if (!past)
      return core::fail(past.error());
    into.replayed = std::make_shared<const core::past_run>(std::move(*past));
  }
  if (!asked.record.empty()) {
    core::descriptor file{::open(
        asked.record.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)};
    if (const auto why = core::reason(); !file)
      return core::fail(
          fmt::format("cannot write {}: {}", asked.record.string(), why));
    made.recording = std::make_shared<core::recorder>(std::move(file), codec);
    into.recorded = true;
  }
  if (!into.journaled)
    return made;
  auto kept = asked.resume.empty()
                  ? begin_journal(name, codec, into)
                  : reopen_journal(asked.resume, codec, runtime.host, into);
  if (!kept)
    return core::fail(kept.error());
  made.journal = std::move(*kept);
  if (asked.resume.empty())
    made.new_folder = into.state_directory / "runs" / into.id;
  return made;
}

void run_files::discard() const {
  if (!new_folder.empty())
    core::discard_journal(new_folder);
}

std::optional<std::string> run_files::failure() const {
  if (journal && journal->failure())
    return "cannot write the journal: " + *journal->failure();
  if (recording && recording->failure())
    return "cannot write the recording: " + *recording->failure();
  return std::nullopt;
}

} // namespace troupe
