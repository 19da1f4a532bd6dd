#include "providers/sandboxes/reclaim.hpp"

#include <csignal>
#include <thread>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "messages/values/text.hpp"
#include "providers/guest/folder.hpp"
#include "providers/hosted/strays.hpp"
#include "providers/io/program.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

/// Its owner may first copy a remote workspace back.
constexpr auto time_to_release = 120s;

bool bears(const fs::path& process, const std::string& mark) {
  return ('\0' + contents_of(process / "environ")).find(mark) !=
         std::string::npos;
}

/// A descriptor of the process is taken before its mark is checked again, so a
/// reused process id gets no signal. True if any was found.
bool kill_processes_of(const std::string& sandbox) {
  const auto mark =
      fmt::format("{0}{1}={2}{0}", '\0', sandbox_variable, sandbox);
  bool found = false;
  std::error_code ignored;
  for (fs::directory_iterator each{"/proc", ignored};
       each != fs::directory_iterator{}; each.increment(ignored)) {
    const auto id = static_cast<pid_t>(
        to_number(each->path().filename().native()).value_or(0));
    if (id <= 0 || id == ::getpid() || !bears(each->path(), mark))
      continue;
    found = true;
    const descriptor process{
        ::open(each->path().c_str(), O_RDONLY | O_CLOEXEC)};
    if (process && bears(process.path(), mark))
      ::syscall(SYS_pidfd_send_signal, process.get(), SIGKILL, nullptr, 0);
  }
  return found;
}

result<void> end_processes(const std::string& sandbox) {
  for (const auto deadline = clock::now() + 5s; kill_processes_of(sandbox);
       std::this_thread::sleep_for(10ms))
    if (clock::now() > deadline)
      return fail("some of its processes do not die");
  return {};
}

environment as_when_leased(const lease& terms, const environment& host) {
  auto variables = host.all();
  for (const auto& [name, content] : terms.environment) {
    variables.erase(name);
    if (!content.empty())
      variables[name] = content;
  }
  return environment{std::move(variables)};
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

/// What a lease names is deleted only if it is plainly the sandbox's own.
bool is_its_own(const fs::path& path, const lease& terms) {
  const auto name = path.filename().string();
  const auto is_the_run_s = [&](const fs::path& folder) {
    return !terms.run.empty() &&
           folder.filename().string().starts_with(terms.run);
  };
  // A branch's folder is one level further down.
  return name == terms.sandbox ||
         ((name == "tmp" || name == "guest") &&
          (is_the_run_s(path.parent_path()) ||
           is_the_run_s(path.parent_path().parent_path())));
}

} // namespace

result<void> remove_by_force(const lease& terms, const environment& host) {
  const auto variables = as_when_leased(terms, host);
  const auto gone = !terms.label.empty()
                        ? hosted::remove_leased(terms, variables)
                    : terms.remove.empty() ? end_processes(terms.sandbox)
                                           : run_removal(terms, variables);
  if (!gone)
    return fail(fmt::format(
        "sandbox {0} may still exist ({1}); reclaim it with: troupe stop {0}",
        terms.sandbox, gone.error().message));
  for (const auto& path : terms.leftovers)
    if (is_its_own(path, terms))
      guest::remove_tree(AT_FDCWD, path);
  return {};
}

result<bool> reclaim_stray(const found_lease& stray, const environment& host) {
  if (!stray.problem.empty())
    return fail(stray.problem);
  if (!stray.is_recorded)
    return remove_by_force(stray.terms, host).map([] { return true; });
  // One at a time: a resumed run's sandbox takes the name of its last one, and
  // must not meet a removal that was meant for that.
  const descriptor record{
      ::open(stray.files.record.c_str(), O_RDWR | O_CLOEXEC)};
  if (!record && errno != ENOENT)
    return fail(stray.files.record.string() + ": " + reason());
  if (struct stat facts{}; !record || ::flock(record.get(), LOCK_EX) != 0 ||
                           ::fstat(record.get(), &facts) != 0 ||
                           facts.st_nlink == 0 || line_to_holders(stray.files))
    return false;
  return remove_by_force(stray.terms, host).map([&] {
    stray.files.remove();
    return true;
  });
}

result<void> end_sandbox(const found_lease& any, const environment& host) {
  if (const auto line = line_to_holders(any.files)) {
    write_all(line.get(), "!");
    // It reports an error once the last holder has gone. One that is frozen
    // never goes, but then its keeper deletes the pipe.
    pollfd holders{line.get(), 0, 0};
    struct stat facts {};
    for (const auto deadline = clock::now() + time_to_release;
         ::poll(&holders, 1, 20) <= 0;) {
      if (::fstat(line.get(), &facts) == 0 && facts.st_nlink == 0)
        return {};
      if (clock::now() > deadline)
        return fail(fmt::format("sandbox {0} is not yet released; try again "
                                "with: troupe stop {0}",
                                any.terms.sandbox));
    }
  }
  return reclaim_stray(any, host).map([](bool) {});
}

result<void> end_at_once(const found_lease& any, const environment& host) {
  if (any.is != found_lease::standing::live || !any.problem.empty())
    return end_sandbox(any, host);
  const auto& terms = any.terms;
  const bool only_its_holder_can = terms.label.empty() &&
                                   terms.remove.empty() &&
                                   !kill_processes_of(terms.sandbox);
  return only_its_holder_can ? end_sandbox(any, host)
                             : remove_by_force(terms, host);
}

result<void> end_sandboxes_of(const std::string& run, const fs::path& leases,
                              const environment& host) {
  for (const auto& found : list_leases(leases))
    if (found.terms.run == run)
      if (auto gone = end_sandbox(found, host); !gone)
        return gone;
  return {};
}

} // namespace troupe::core
