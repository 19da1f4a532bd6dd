#include "providers/sandboxes/watched_lease.hpp"

#include <csignal>
#include <future>

#include <sys/wait.h>

namespace troupe::core {
namespace {

result<keeper_process> start_watch(const lease_files& files, const lease& terms,
                                   const environment& host) {
  auto variables = host.all();
  variables["TROUPE_HOME"] = files.record.parent_path().parent_path();
  // It stands in for a launcher: it fails if its input ends without a word.
  launch_plan plan{.orders = {.start = {"/bin/sh", "-c", "read done || exit 2"},
                              .remove = terms.remove},
                   .environment = std::move(variables)};
  auto keeper = start_keeper(plan, files, terms);
  if (keeper) {
    std::string orders;
    wire::append_frame(orders, wire::keeper_message{plan.orders});
    write_all(keeper->lifeline.get(), orders);
  }
  return keeper;
}

/// True if it has deleted the lease.
bool dismiss(keeper_process keeper, bool is_gone) {
  if (is_gone)
    write_all(keeper.requests.get(), "\n");
  else
    ::kill(keeper.id, SIGKILL);
  const pid_t id = std::exchange(keeper, {}).id;
  int status = -1;
  while (::waitpid(id, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

} // namespace

result<void> kept_lease::take(const std::filesystem::path& folder,
                              const lease& terms, const environment& host,
                              std::function<void()> on_recall) {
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
    auto keeper = start_watch(files, terms, host);
    if (!keeper)
      return fail(keeper.error());
    line = std::move(keeper->lease);
    keeper_ = std::move(*keeper);
  }
  files_ = files;
  loop_.post([&loop = loop_, held = held_, file = line.release(),
              on_recall = std::move(on_recall)] {
    held->emplace(loop, descriptor{file}, on_recall);
  });
  return {};
}

void kept_lease::amend(const lease& terms) const {
  if (files_)
    amend_lease(*files_, terms);
}

void kept_lease::end(bool is_gone) {
  if (!files_)
    return;
  const bool keeper_did_it =
      keeper_ && dismiss(*std::exchange(keeper_, std::nullopt), is_gone);
  if (is_gone && !keeper_did_it)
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
