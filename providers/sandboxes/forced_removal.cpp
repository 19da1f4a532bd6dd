#include "providers/sandboxes/forced_removal.hpp"

#include <csignal>
#include <thread>

#include <fmt/format.h>
#include <sys/syscall.h>

#include "messages/text/text.hpp"
#include "providers/guest/folder.hpp"
#include "providers/io/program.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

bool has_mark(const fs::path& process, const std::string& mark) {
  return ('\0' + contents_of(process / "environ")).find(mark) !=
         std::string::npos;
}

result<void> end_processes(const std::string& sandbox) {
  for (const auto deadline = clock::now() + 5s; kill_processes_of(sandbox);
       std::this_thread::sleep_for(10ms))
    if (clock::now() > deadline)
      return fail("some of its processes do not die");
  return {};
}

result<void> run_removal(const lease& terms, const environment& variables) {
  // An engine refuses while it is removing the container by itself.
  for (int attempt = 0;; ++attempt) {
    auto done = io::run_to_its_end(terms.remove, variables);
    if (done || lowercase(done.error().message).find("no such container") !=
                    std::string::npos)
      return {};
    if (attempt == 3 || done.error().kind != fault::transient)
      return fail(done.error());
    std::this_thread::sleep_for(250ms * (attempt + 1));
  }
}

/// A path that a lease names is deleted only if it plainly belongs to the
/// sandbox.
bool belongs_to_sandbox(const fs::path& path, const lease& terms) {
  const auto name = path.filename().string();
  const auto is_the_run_s = [&](const fs::path& folder) {
    return !terms.run.empty() &&
           folder.filename().string().starts_with(terms.run);
  };
  // A branch's folder is one level further down.
  return name == terms.sandbox ||
         ((name == "tmp" || name == "guest" || name == "link") &&
          (is_the_run_s(path.parent_path()) ||
           is_the_run_s(path.parent_path().parent_path())));
}

} // namespace

/// A descriptor of the process is taken before its mark is checked again, so a
/// reused process id gets no signal.
bool kill_processes_of(const std::string& sandbox) {
  const auto mark =
      fmt::format("{0}{1}={2}{0}", '\0', sandbox_variable, sandbox);
  bool found = false;
  std::error_code ignored;
  for (fs::directory_iterator each{"/proc", ignored};
       each != fs::directory_iterator{}; each.increment(ignored)) {
    const auto id = static_cast<pid_t>(
        to_number(each->path().filename().native()).value_or(0));
    if (id <= 0 || id == ::getpid() || !has_mark(each->path(), mark))
      continue;
    found = true;
    const descriptor process{
        ::open(each->path().c_str(), O_RDONLY | O_CLOEXEC)};
    if (process && has_mark(process.path(), mark))
      ::syscall(SYS_pidfd_send_signal, process.get(), SIGKILL, nullptr, 0);
  }
  return found;
}

result<void> remove_unlabelled(const lease& terms,
                               const environment& variables) {
  return terms.remove.empty() ? end_processes(terms.sandbox)
                              : run_removal(terms, variables);
}

result<void> remove_by_force(const lease& terms, const environment& host,
                             remover remove) {
  const auto gone = remove(terms, host.with(terms.environment));
  if (!gone)
    return fail(fmt::format(
        "sandbox {0} may still exist ({1}); reclaim it with: troupe stop {0}",
        terms.sandbox, gone.error().message));
  for (const auto& path : terms.leftovers)
    if (belongs_to_sandbox(path, terms))
      guest::remove_tree(AT_FDCWD, path);
  return {};
}

} // namespace troupe::core
