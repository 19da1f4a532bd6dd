#include "cli/report/report.hpp"

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/report/page.hpp"
#include "cli/report/timeline.hpp"
#include "cli/terminal.hpp"
#include "providers/store/host_files.hpp"
#include "providers/store/journal.hpp"
#include "providers/store/runs.hpp"

namespace troupe::core::cli {
namespace {

namespace fs = std::filesystem;

result<std::string> page_of_journal(const fs::path& path,
                                    const environment& host) {
  const descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file)
    return fail(reason());
  // First, or a run that ends while we read would pass for interrupted.
  const bool is_running = is_in_use(file.get());
  return read_all(file.get(), SIZE_MAX)
      .and_then([&](const std::string& journal) {
        return timeline_of(journal, is_running, secrets_in(host));
      })
      .map([](const timeline& whole) { return report_page(whole); });
}

/// Unlike `replace_file`, it lets nobody else read the file, even for a moment.
result<void> replace_privately(const fs::path& path, std::string_view content) {
  std::error_code failure;
  // Renaming over something like /dev/null would destroy it.
  if (const auto old = fs::status(path, failure);
      fs::exists(old) && !fs::is_regular_file(old))
    return fail("it is not a regular file");
  const auto target = fs::weakly_canonical(path, failure);
  if (failure)
    return fail(failure.message());
  auto draft = (target.parent_path() / ".troupe-XXXXXX").string();
  const descriptor file{::mkostemp(draft.data(), O_CLOEXEC)};
  if (!file)
    return fail(reason());
  if (write_all(file.get(), content) &&
      ::rename(draft.c_str(), target.c_str()) == 0)
    return {};
  const auto why = reason();
  ::unlink(draft.c_str());
  return fail(why);
}

int give_up_report(exit_status status, std::string why) {
  print_problems({{.what = std::move(why)}});
  return status;
}

} // namespace

int write_report(const std::string& run,
                 const std::optional<std::string>& output,
                 const environment& host) {
  const auto state = config::state_directory(host);
  const auto id = find_run(state, run);
  if (!id)
    return give_up_report(exit_bad_input, id.error().message);
  const auto journal = state / "runs" / *id / journal_name;
  const auto file = output.value_or(fmt::format("troupe-report-{}.html", *id));
  if (std::error_code ignored;
      file != "-" && fs::equivalent(file, journal, ignored))
    return give_up_report(
        exit_bad_input,
        fmt::format("{} is the run's journal: give -o another file", file));
  const auto page = page_of_journal(journal, host);
  if (!page)
    return give_up_report(exit_bad_input,
                          fmt::format("cannot report on {}: {}: {}", *id,
                                      journal.string(), page.error().message));
  if (file != "-")
    if (const auto written = replace_privately(file, *page); !written)
      return give_up_report(
          exit_failed,
          fmt::format("cannot write {}: {}", file, written.error().message));
  return print_result(file == "-" ? *page : file + "\n") ? exit_succeeded
                                                         : exit_failed;
}

} // namespace troupe::core::cli
