// `troupe init`: writes a starter workflow that runs with no key.

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/doctor/probes.hpp"
#include "cli/terminal.hpp"
#include "providers/io/descriptor.hpp"

namespace troupe::core::cli {
namespace {

constexpr std::string_view starter_workflow =
#include "troupe.yaml.inc"
    ;
constexpr std::string_view starter_script =
#include "troupe.script.inc"
    ;

/// Runs a command under sandlock, as `troupe doctor` does. The kernel's version
/// alone cannot tell, since a policy may forbid user namespaces.
bool sandlock_works(const environment& host) {
  const auto services = builtin_services(host);
  io::event_loop loop;
  io::http_client http{loop, host};
  std::stop_source stop;
  loop.after(time_to_probe, [stop]() mutable { stop.request_stop(); });
  return probe_local(*find_provider(services.catalogue, "sandlock"),
                     {host, services, http, stop.get_token()})
             .is == health::ok;
}

/// Users soon give the starter a real model, so the starter is confined
/// wherever that needs nothing installed.
std::string starter_for(const environment& host) {
  constexpr std::string_view blank = "PROVIDER";
  return std::string{starter_workflow}.replace(
      starter_workflow.find(blank), blank.size(),
      sandlock_works(host) ? "sandlock" : "local # not a security boundary");
}

} // namespace

int init(arguments&, const environment& host) {
  const std::array<std::pair<const char*, std::string>, 2> files{
      {{"troupe.yaml", starter_for(host)},
       {"troupe.script", std::string{starter_script}}}};
  std::vector<const char*> made;
  for (const auto& [name, text] : files) {
    const descriptor file{
        ::open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)};
    if (file)
      made.push_back(name);
    if (file && write_all(file.get(), text))
      continue;
    const bool exists = errno == EEXIST;
    print_problems({{.what = fmt::format("cannot write {}: {}", name, reason()),
                     .hint = exists ? "init replaces nothing: move that file, "
                                      "or use another folder"
                                    : ""}});
    for (const auto* undone : made)
      ::unlink(undone);
    return exists ? exit_bad_input : exit_failed;
  }
  print_note("Wrote troupe.yaml, and troupe.script to stand in for a model. "
             "Run it with:\n"
             "  troupe troupe.yaml\n");
  return exit_succeeded;
}

} // namespace troupe::core::cli
