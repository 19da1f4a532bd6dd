#include "providers/store/runs.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include "messages/values/text.hpp"
#include "providers/store/host_files.hpp"

namespace troupe {
namespace {

namespace fs = std::filesystem;

/// Like `create_directories`, but private to the user.
bool make_private_folders(const fs::path& folder) {
  const auto make = [&] {
    return ::mkdir(folder.c_str(), 0700) == 0 || errno == EEXIST;
  };
  return make() || (errno == ENOENT && folder.has_relative_path() &&
                    make_private_folders(folder.parent_path()) && make());
}

class marker final : public event_reader {
public:
  explicit marker(fs::path state) : state_(std::move(state)) {}

  bool wants(const event& happened) const override {
    return std::holds_alternative<events::run_started>(happened.body);
  }

  /// A run that needs no workspace should not fail for want of this note.
  void read(const event& happened) override {
    if (make_private_folders(state_))
      std::ignore =
          replace_file(state_ / "last",
                       std::get<events::run_started>(happened.body).run + "\n");
  }

private:
  fs::path state_;
};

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

std::shared_ptr<event_reader> last_run_marker(fs::path state) {
  return std::make_shared<marker>(std::move(state));
}

result<patch> patch_of_run(const fs::path& state, std::string run) {
  const std::string last{trim(read_text(state / "last", 4096).value_or(""))};
  if (run == "last" && last.empty())
    return fail("there has been no run yet");
  run = run == "last" ? last : run;
  const auto folder = state / "runs" / run;
  const auto format = read_text(folder / "format", 4096)
                          .value_or(std::string{run_format_version});
  if (format != run_format_version)
    return fail(fmt::format(
        "the run {} is stored in format {}, which needs a newer troupe", run,
        trim(format)));
  std::error_code ignored;
  if (run.find('/') == std::string::npos &&
      fs::exists(folder / "workspace", ignored))
    return patch_between(folder / "seed", folder / "given",
                         folder / "workspace");
  for (const auto& other : fs::directory_iterator{state / "runs", ignored})
    if (const auto name = other.path().filename().string();
        name.starts_with(run + "-"))
      return fail(fmt::format(
          "only an agent's own sandbox changed; see: troupe diff {}", name));
  if (run == last)
    return patch{};
  return fail(fmt::format("no run named '{}' has left files in {}", run,
                          (state / "runs").string()));
}

} // namespace troupe
