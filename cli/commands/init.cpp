#include <fmt/format.h>
#include <linux/landlock.h>
#include <sys/syscall.h>

#include "cli/commands.hpp"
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

/// The starter is soon given a real model, so it is confined wherever that
/// needs nothing installed.
std::string starter_for_this_machine() {
  const bool has_landlock = ::syscall(SYS_landlock_create_ruleset, nullptr, 0,
                                      LANDLOCK_CREATE_RULESET_VERSION) > 0;
  constexpr std::string_view blank = "PROVIDER";
  return std::string{starter_workflow}.replace(
      starter_workflow.find(blank), blank.size(),
      has_landlock ? "sandlock" : "local # not a security boundary");
}

} // namespace

int init(arguments&, const environment&) {
  const std::array<std::pair<const char*, std::string>, 2> files{
      {{"troupe.yaml", starter_for_this_machine()},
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
