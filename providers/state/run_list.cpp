#include "providers/state/run_list.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include "providers/guest/folder.hpp"
#include "providers/journal/journal.hpp"
#include "providers/state/runs.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;

std::string read_at(int file, off_t from, off_t size) {
  std::string bytes(static_cast<std::size_t>(size), '\0');
  bytes.resize(static_cast<std::size_t>(
      std::max<ssize_t>(::pread(file, bytes.data(), bytes.size(), from), 0)));
  return bytes;
}

std::string last_line(int file, off_t size) {
  constexpr off_t longest_ending = 16 * 1024 * 1024;
  for (off_t span = 4096; span <= longest_ending; span *= 16) {
    const auto from = size - std::min(size, span);
    const auto tail = read_at(file, from, size - from);
    if (!tail.ends_with('\n') || tail.size() < 2)
      break;
    if (const auto at = tail.rfind('\n', tail.size() - 2); at != tail.npos)
      return tail.substr(at + 1);
  }
  return {};
}

void read_ends(const fs::path& journal_path, stored_run& run) {
  run.status = "unreadable";
  const descriptor file{::open(journal_path.c_str(), O_RDONLY | O_CLOEXEC)};
  // The lock is checked first. Otherwise a run that ends during the read would
  // look interrupted.
  const bool running = file && is_in_use(file.get());
  struct stat facts {};
  if (!file || ::fstat(file.get(), &facts) != 0)
    return;
  run.last_written = facts.st_mtime;
  const auto start = read_at(file.get(), 0, 32 * 1024);
  const auto header = parse_journal_header(start.substr(0, start.find('\n')));
  if (!header)
    return;
  run.name = text_field(*header, "name");
  run.started = static_cast<std::time_t>(count_field(*header, "time"));
  run.microseconds = count_field(*header, "microseconds");
  const auto last =
      parse_json(last_line(file.get(), facts.st_size)).value_or(value{});
  run.status = running ? "running"
               : text_field(last, "type") == "run_finished"
                   ? text_field(last, "status")
                   : "interrupted";
  run.total_tokens = text_field(last, "type") == "run_finished"
                         ? count_field(field(last, "usage"), "total_tokens")
                         : 0;
}

} // namespace

std::vector<stored_run> list_runs(const fs::path& state) {
  std::map<std::string, stored_run, std::greater<>> found;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator{state / "runs", ignored}) {
    const auto id = run_of_folder(entry.path().filename().native());
    struct stat facts {};
    if (id.empty() || ::lstat(entry.path().c_str(), &facts) != 0 ||
        !S_ISDIR(facts.st_mode))
      continue;
    auto& run = found[id];
    run.id = id;
    run.folders.push_back(entry.path());
    run.started = run.last_written = std::max(run.last_written, facts.st_mtime);
  }
  std::vector<stored_run> all;
  all.reserve(found.size());
  for (auto& [id, run] : found) {
    read_ends(state / "runs" / id / journal_name, run);
    all.push_back(std::move(run));
  }
  std::stable_sort(all.begin(), all.end(), [](const auto& a, const auto& b) {
    return std::tie(a.started, a.microseconds) >
           std::tie(b.started, b.microseconds);
  });
  return all;
}

result<bool> prune_run(const fs::path& state, const stored_run& run) {
  const auto own = state / "runs" / run.id;
  const auto claimed = claim_journal(own);
  std::error_code ignored;
  // A run that is just beginning has a folder before it has a journal.
  if (!claimed && (claimed.error().kind == fault::transient ||
                   std::time(nullptr) - run.last_written < 60 ||
                   !fs::exists(run.folders.front(), ignored)))
    return false;
  // The journal goes first, so that a run that a crash leaves half deleted is
  // never resumed.
  ::unlink((own / journal_name).c_str());
  for (const auto& folder : run.folders) {
    guest::remove_tree(AT_FDCWD, folder);
    if (fs::exists(folder, ignored))
      return fail(fmt::format("cannot delete all of {}: some of it may belong "
                              "to a container's root",
                              folder.string()));
  }
  return true;
}

} // namespace troupe::core
