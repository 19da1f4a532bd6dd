#include "providers/state/runs.hpp"

#include <random>

#include <fmt/chrono.h>
#include <sys/stat.h>

#include "messages/text/text.hpp"
#include "providers/guest/folder.hpp"
#include "providers/io/host_files.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t size_of_a_run_id = 24;

} // namespace

result<void> make_workspace(const fs::path& workspace) {
  if (make_private_folders(workspace.parent_path()) &&
      (::mkdir(workspace.c_str(), 0755) == 0 || errno == EEXIST))
    return {};
  const auto why = reason();
  return fail(fmt::format(
      "cannot create the workspace {} ({}): set TROUPE_HOME to a folder that "
      "you can write to",
      workspace.string(), why));
}

void discard_workspace(const fs::path& folder) {
  for (const auto* part : {"workspace", "seed", "given", "cache-key",
                           "collected", "saved", "saving"})
    guest::remove_tree(AT_FDCWD, folder / part);
  ::unlink((folder / "format").c_str());
  ::rmdir(folder.c_str());
}

std::string new_run_id() {
  return fmt::format("{:%Y%m%d-%H%M%S}-{:08x}", fmt::gmtime(std::time(nullptr)),
                     std::random_device{}());
}

std::string run_of_folder(std::string_view name) {
  const auto id = name.substr(0, size_of_a_run_id);
  bool fits = id.size() == size_of_a_run_id &&
              (name.size() == id.size() || name[id.size()] == '-');
  for (std::size_t at = 0; fits && at < id.size(); ++at)
    fits = at == 8 || at == 15
               ? id[at] == '-'
               : std::isxdigit(static_cast<unsigned char>(id[at])) != 0;
  return fits ? std::string{id} : std::string{};
}

void mark_as_last(const fs::path& state, const std::string& run) {
  // A failure is ignored. The run does not need this file, and its journal has
  // shown that the folder is writable.
  std::ignore = replace_file(state / "last", run + "\n");
}

result<std::string> find_run(const fs::path& state, const std::string& given) {
  std::string run =
      given == "last"
          ? std::string{trim(read_text(state / "last", 4096).value_or(""))}
          : given;
  if (given == "last" && run.empty())
    return fail("there has been no run yet");
  if (std::error_code ignored; !run.empty() && !run.starts_with('.') &&
                               run.find('/') == std::string::npos &&
                               fs::is_directory(state / "runs" / run, ignored))
    return run;
  return fail(fmt::format("there is no run named '{}' in {}; see: troupe runs",
                          excerpt(run), (state / "runs").string()));
}

} // namespace troupe::core
