// `troupe report`: turns a run's journal into a web page.

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/report/page.hpp"
#include "cli/report/timeline.hpp"
#include "cli/terminal.hpp"
#include "providers/io/host_files.hpp"
#include "providers/journal/journal.hpp"
#include "providers/state/runs.hpp"

namespace troupe::core::cli {
namespace {

namespace fs = std::filesystem;

result<std::string> page_of_journal(const fs::path& path,
                                    const environment& host) {
  const descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file)
    return fail(reason());
  // The lock is checked first. Otherwise a run that ends during the read would
  // look interrupted.
  const bool is_running = is_in_use(file.get());
  return read_all(file.get(), SIZE_MAX)
      .and_then([&](const std::string& journal) {
        return timeline_of(journal, is_running, secrets_in(host));
      })
      .map([](const timeline& whole) { return report_page(whole); });
}

int give_up_report(exit_status status, std::string why) {
  print_problems({{.what = std::move(why)}});
  return status;
}

} // namespace

int report(arguments& given, const environment& host) {
  const auto state = config::state_directory(host);
  const auto id = find_run(state, given.run);
  if (!id)
    return give_up_report(exit_bad_input, id.error().message);
  const auto journal = run_folder(state, *id) / journal_name;
  const auto file =
      given.output.value_or(fmt::format("troupe-report-{}.html", *id));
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
    if (const auto written = replace_file(file, *page, 0600); !written)
      return give_up_report(exit_failed, written.error().message);
  return print_result(file == "-" ? *page : file + "\n") ? exit_succeeded
                                                         : exit_failed;
}

} // namespace troupe::core::cli
