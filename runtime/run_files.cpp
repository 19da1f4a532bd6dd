#include "runtime/run_files.hpp"

#include <fmt/format.h>

#include "providers/journal/event_log.hpp"
#include "providers/journal/recording.hpp"
#include "providers/state/runs.hpp"
#include "providers/trace/tracer.hpp"

namespace troupe::core {
namespace {

/// Names the file that writing to `output` would destroy. Null if there is
/// none.
const char* overwritten_by(const std::optional<std::filesystem::path>& output,
                           const run_file_paths& paths) {
  const auto is = [&](const std::optional<std::filesystem::path>& other) {
    std::error_code ignored;
    return other && &other != &output && is_regular_file(*output, ignored) &&
           equivalent(*output, *other, ignored);
  };
  return is(paths.workflow)                     ? "the workflow itself"
         : is(paths.replay) || is(paths.record) ? "the recording"
                                                : nullptr;
}

template <class Writer>
std::shared_ptr<line_file> make_writer(descriptor file,
                                       const line_codec& codec) {
  return std::make_shared<Writer>(std::move(file), codec);
}

} // namespace

tl::expected<run_files, diagnostics>
run_files::open(const run_file_paths& paths,
                std::shared_ptr<core::journal> journal, const line_codec& codec,
                run_options& options) {
  if (paths.replay) {
    auto earlier = read_recording(*paths.replay, codec);
    if (!earlier)
      return tl::unexpected{diagnostics{{.what = earlier.error().message}}};
    options.replayed =
        std::make_shared<const replay_state>(std::move(*earlier));
  }
  options.journaled = journal != nullptr;
  options.recorded = paths.record.has_value();
  run_files made;
  made.journal_ = std::move(journal);
  if (made.journal_)
    made.outputs_.push_back(
        {"the journal in " +
             run_folder(options.state_directory, options.id).string(),
         made.journal_});
  diagnostics problems;
  const auto add = [&](const std::optional<std::filesystem::path>& path,
                       const char* option, const char* contents, auto make) {
    if (!path)
      return;
    if (const auto* lost = overwritten_by(path, paths))
      return problems.push_back(
          {.what = fmt::format("{}{} would overwrite {}", paths.option_prefix,
                               option, lost)});
    descriptor file{
        ::open(path->c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)};
    const auto why = reason();
    auto what = fmt::format("{} to {}", contents, path->string());
    if (!file)
      return problems.push_back(
          {.what = fmt::format("cannot write {}: {}", what, why)});
    made.outputs_.push_back({std::move(what), make(std::move(file), codec)});
  };
  add(paths.record, "record", "the recording", make_writer<recorder>);
  if (!paths.dash_is_standard_output || paths.events != "-")
    add(paths.events, "events", "events", make_writer<event_log>);
  else if (descriptor copy{::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)})
    made.outputs_.push_back(
        {"events to standard output",
         std::make_shared<event_log>(std::move(copy), codec, true)});
  else
    problems.push_back(
        {.what = "cannot write events to standard output: " + reason()});
  if (!problems.empty())
    return tl::unexpected{std::move(problems)};
  if (paths.trace)
    if (auto settings = read_trace_settings(*paths.trace, options.warnings))
      made.tracer_ = std::make_shared<tracer>(std::move(*settings), codec);
  options.traced = made.tracer_ != nullptr;
  return made;
}

void run_files::subscribe(event_bus& events,
                          cancellation on_journal_failure) const {
  if (journal_)
    journal_->on_failure = std::move(on_journal_failure);
  for (const auto& each : outputs_)
    events.subscribe(each.file, each.file == journal_
                                    ? when_behind::hold_the_calls
                                    : when_behind::hold_the_run);
  if (tracer_)
    events.subscribe(tracer_, when_behind::hold_the_run);
}

void run_files::close(run_result& result, const line_codec& codec) const {
  if (journal_)
    journal_->on_failure = nullptr;
  result.error = codec.shown(result.error);
  for (auto& question : result.waiting)
    question.subject = codec.shown(question.subject);
  for (const auto& [what, file] : outputs_) {
    if (!file->failure())
      continue;
    if (std::exchange(result.state, status::failed) == status::cancelled)
      result.error.clear();
    result.error += fmt::format("{}cannot write {}: {}",
                                result.error.empty() ? "" : "; and ", what,
                                *file->failure());
  }
  if (result.state == status::succeeded)
    for (const auto& spare : result.unchanged)
      discard_workspace(spare);
  for (const auto& each : outputs_)
    each.file->close();
  if (tracer_)
    result.trace = tracer_->close();
}

} // namespace troupe::core
