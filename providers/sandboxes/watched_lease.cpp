#include "providers/sandboxes/watched_lease.hpp"

#include <csignal>
#include <future>

#include <sys/wait.h>

namespace troupe::core {
namespace {

result<watchdog_process> start_watch(const lease_files& files,
                                     const lease& terms,
                                     const environment& host) {
  auto variables = host.all();
  variables["TROUPE_HOME"] = files.record.parent_path().parent_path();
  // The shell stands in for a launcher. It fails if its input ends with no
  // line, as when the owner dies.
  launch_plan plan{
      .watchdog_config = {.start = {"/bin/sh", "-c", "read done || exit 2"},
                          .remove = terms.remove},
      .environment = std::move(variables)};
  auto watchdog = start_watchdog(plan, files, terms);
  if (watchdog) {
    std::string watchdog_config;
    wire::append_frame(watchdog_config,
                       wire::watchdog_message{plan.watchdog_config});
    write_all(watchdog->parent_pipe.get(), watchdog_config);
  }
  return watchdog;
}

/// Ends the watchdog. Returns true if the watchdog has deleted the lease.
bool dismiss(watchdog_process watchdog, bool is_gone) {
  if (is_gone)
    write_all(watchdog.requests.get(), "\n");
  else
    ::kill(watchdog.id, SIGKILL);
  const pid_t id = std::exchange(watchdog, {}).id;
  int status = -1;
  while (::waitpid(id, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

} // namespace

result<void> watched_lease::take(const std::filesystem::path& folder,
                                 const lease& terms, const environment& host,
                                 std::function<void()> on_stop_request) {
  if (folder.empty())
    return {};
  const lease_files files{folder, terms.sandbox};
  descriptor line;
  if (terms.remove.empty()) {
    auto opened = open_lease(files);
    if (!opened)
      return fail(opened.error());
    if (auto recorded = record_lease(files, terms); !recorded)
      return recorded;
    line = std::move(*opened);
  } else {
    auto watchdog = start_watch(files, terms, host);
    if (!watchdog)
      return fail(watchdog.error());
    line = std::move(watchdog->lease);
    watchdog_ = std::move(*watchdog);
  }
  files_ = files;
  loop_.post([&loop = loop_, held = held_, file = line.release(),
              on_stop_request = std::move(on_stop_request)] {
    held->emplace(loop, descriptor{file}, on_stop_request);
  });
  return {};
}

void watched_lease::amend(const lease& terms) const {
  if (files_)
    amend_lease(*files_, terms);
}

void watched_lease::end(bool is_gone) {
  if (!files_)
    return;
  const bool watchdog_did_it =
      watchdog_ && dismiss(*std::exchange(watchdog_, std::nullopt), is_gone);
  if (is_gone && !watchdog_did_it)
    files_->remove();
  files_.reset();
  const auto dropped = std::make_shared<std::promise<void>>();
  loop_.post([held = held_, dropped] {
    held->reset();
    dropped->set_value();
  });
  dropped->get_future().wait();
}

std::vector<std::string> stop_command(const std::string& program,
                                      const std::string& sandbox) {
  if (program.empty())
    return {};
  return {program, "stop", "--force", sandbox};
}

} // namespace troupe::core
