#include "runtime/api/stored_run.hpp"

#include "providers/reclaim_lease.hpp"
#include "providers/state/runs.hpp"
#include "runtime/api/workflow.hpp"
#include "runtime/run_journal.hpp"

namespace troupe {
namespace {

core::result<std::shared_ptr<core::journal>>
reopen_journal(const core::private_access::runtime_parts& runtime,
               const std::string& name, const std::string& digest,
               core::run_options& into) {
  auto run =
      core::claimed_run::claim(into.state_directory, name, *runtime.codec);
  if (!run)
    return core::fail(run.error());
  const auto& settings = run->contents.settings;
  if (core::field(settings, "embedded") != true)
    return core::fail(
        fmt::format("the command began {0}; use: troupe resume {0}", run->id));
  // Notes go by path, so an edited step would be given the old one's result.
  if (const auto before = core::text_field(settings, "digest");
      !before.empty() && before != digest)
    return core::fail(run->refusal("the workflow has changed since it began"));
  if (const auto gone = core::end_sandboxes_of(
          run->id, core::leases_folder(into.state_directory), runtime.host);
      !gone)
    return core::fail(run->refusal(gone.error().message));
  into.warnings = run->gaps();
  return run->go_on({}, *runtime.codec, into);
}

std::optional<std::filesystem::path>
if_named(const std::filesystem::path& file) {
  return file.empty() ? std::nullopt : std::optional{file};
}

} // namespace

core::result<stored_run>
stored_run::open(const core::private_access::runtime_parts& runtime,
                 const core::private_access::workflow_parts& work,
                 const run_options& asked, core::run_options& into) {
  const bool is_resumed = !asked.resume.empty();
  into.keeps_workspaces = asked.journal || is_resumed || asked.keep_workspace;
  if (into.keeps_workspaces && into.state_directory.empty())
    return core::fail("keep_workspace, journal and resume need the runtime to "
                      "have a state_directory");
  if (is_resumed && !asked.record.empty())
    return core::fail("a resumed run cannot be recorded");
  const auto& source = *work.source;
  stored_run made;
  core::result<std::shared_ptr<core::journal>> kept = nullptr;
  if (asked.journal || is_resumed) {
    const auto digest = fmt::format("{:016x}", source.loading.files->digest());
    kept = is_resumed
               ? reopen_journal(runtime, asked.resume, digest, into)
               : core::begin_journal(into, work.flow->name,
                                     {{"embedded", true}, {"digest", digest}},
                                     *runtime.codec);
    if (!kept)
      return core::fail(kept.error());
    if (!is_resumed)
      made.new_folder = core::run_folder(into.state_directory, into.id);
  }
  auto files = core::run_files::open(
      {.record = if_named(asked.record),
       .replay = if_named(asked.replay),
       .workflow = source.loading.launch_directory / source.file},
      std::move(*kept), *runtime.codec, into);
  if (!files) {
    made.discard();
    return core::fail(errors_in(files.error()));
  }
  made.files = std::move(*files);
  return made;
}

void stored_run::discard() const {
  if (!new_folder.empty())
    core::discard_journal(new_folder);
}

} // namespace troupe
