#include "providers/reclaim_lease.hpp"

#include <chrono>

#include <fmt/format.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "messages/interfaces/hosted_loops.hpp"
#include "providers/models/managed_agents/orphans.hpp"
#include "providers/sandboxes/forced_removal.hpp"
#include "providers/sandboxes/hosted/orphans.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

/// The wait is long, since the owner may first copy a remote workspace back.
constexpr auto time_to_release = 120s;

result<void> remove_hosted(const lease& terms, const environment& host) {
  return terms.provider == loop_host
             ? anthropic::remove_sessions(terms.label, host)
             : hosted::remove_leased(terms, host);
}

result<void> remove_any(const lease& terms, const environment& host) {
  return remove_by_force(
      terms, host, terms.label.empty() ? remove_unlabelled : remove_hosted);
}

} // namespace

result<bool> reclaim_orphan(const found_lease& orphan,
                            const environment& host) {
  if (!orphan.problem.empty())
    return fail(orphan.problem);
  if (!orphan.is_recorded)
    return remove_any(orphan.terms, host).map([] { return true; });
  // The lock allows one removal at a time. A resumed run's sandbox takes the
  // name of its predecessor, and must not meet a removal that was meant for
  // that.
  const descriptor record{
      ::open(orphan.files.record.c_str(), O_RDWR | O_CLOEXEC)};
  if (!record && errno != ENOENT)
    return fail(orphan.files.record.string() + ": " + reason());
  if (struct stat facts{}; !record || ::flock(record.get(), LOCK_EX) != 0 ||
                           ::fstat(record.get(), &facts) != 0 ||
                           facts.st_nlink == 0 || line_to_holders(orphan.files))
    return false;
  return remove_any(orphan.terms, host).map([&] {
    orphan.files.remove();
    return true;
  });
}

result<void> end_sandbox(const found_lease& any, const environment& host) {
  if (const auto line = line_to_holders(any.files)) {
    write_all(line.get(), "!");
    // The pipe reports an error once its last holder has gone. A frozen holder
    // never goes, but then its watchdog deletes the pipe.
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
  return reclaim_orphan(any, host).map([](bool) {});
}

result<void> end_at_once(const found_lease& any, const environment& host) {
  if (any.is != found_lease::standing::live || !any.problem.empty())
    return end_sandbox(any, host);
  const auto& terms = any.terms;
  const bool only_its_holder_can = terms.label.empty() &&
                                   terms.remove.empty() &&
                                   !kill_processes_of(terms.sandbox);
  return only_its_holder_can ? end_sandbox(any, host) : remove_any(terms, host);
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
