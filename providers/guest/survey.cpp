#include "providers/guest/survey.hpp"

#include <tuple>

#include <sys/stat.h>
#include <sys/wait.h>

#include "providers/guest/folder.hpp"

namespace troupe::core::guest {
namespace {

bool is_before(const timespec& first, const timespec& second) {
  return std::tie(first.tv_sec, first.tv_nsec) <
         std::tie(second.tv_sec, second.tv_nsec);
}

/// The guest adopts orphans, so every process of the sandbox is beneath one of
/// its children. One that is about to end gets a moment to do so.
bool has_lasting_children() {
  for (int waits = 0; waits < 20; ++waits, ::usleep(5000)) {
    pid_t ended = 0;
    do
      ended = ::waitpid(-1, nullptr, WNOHANG);
    while (ended > 0);
    if (ended < 0)
      return false;
  }
  return true;
}

/// A program makes these again by itself if they are missing.
bool is_a_cache(std::string_view name) {
  return name == ".cache" || name == ".npm" || name == "__pycache__";
}

/// Walks what has changed on one file system.
struct change_walk {
  /// Returns whether a cache in the folder has changed, which would explain a
  /// change of the folder itself.
  bool walk(const descriptor& folder, const std::string& path, bool counts) {
    on_progress();
    bool has_a_new_cache = false;
    for (const auto& [name, is_folder] : entries_of(folder)) {
      const auto inner = std::string{path}.append("/").append(name);
      struct stat facts {};
      if (is_done() || std::ranges::count(skipped, inner) > 0 ||
          ::fstatat(folder.get(), name.c_str(), &facts, AT_SYMLINK_NOFOLLOW) !=
              0 ||
          (is_folder && facts.st_dev != device))
        continue;
      const bool is_new = !is_before(facts.st_ctim, since);
      const bool matters = counts && !is_a_cache(name);
      has_a_new_cache = has_a_new_cache || (is_new && is_a_cache(name));
      const bool is_explained =
          is_folder && (walk(open_folder(folder.get(), name), inner, matters) ||
                        inner == "/tmp" || inner == "/var/tmp");
      if (is_new && matters && !is_explained && found.changed_outside.empty())
        found.changed_outside = inner;
      if (is_new && S_ISREG(facts.st_mode) && holds_a_secret(folder, name))
        found.holds_a_secret = inner;
    }
    return has_a_new_cache;
  }

  void walk_from(const std::string& root, bool counts) {
    const descriptor folder{
        ::open((root + "/").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (struct stat facts{}; ::fstat(folder.get(), &facts) == 0) {
      device = facts.st_dev;
      walk(folder, root, counts);
    }
  }

  bool is_done() const {
    return !(secrets.empty() ? found.changed_outside : found.holds_a_secret)
                .empty();
  }

  bool holds_a_secret(const descriptor& folder, const std::string& name) const {
    if (secrets.empty())
      return false;
    const descriptor file{::openat(folder.get(), name.c_str(),
                                   O_RDONLY | O_NOFOLLOW | O_CLOEXEC)};
    const auto longest = std::ranges::max(secrets, {}, &std::string::size);
    std::string window;
    std::array<char, 64 * 1024> buffer;
    for (ssize_t size = 0;
         (size = ::read(file.get(), buffer.data(), buffer.size())) > 0;) {
      on_progress();
      window.erase(0, window.size() - std::min(window.size(), longest.size()));
      window.append(buffer.data(), static_cast<std::size_t>(size));
      for (const auto& secret : secrets)
        if (::memmem(window.data(), window.size(), secret.data(),
                     secret.size()) != nullptr)
          return true;
    }
    return false;
  }

  timespec since;
  const std::vector<std::string>& secrets;
  std::array<std::string, 2> skipped;
  const std::function<void()>& on_progress;
  setup_survey& found;
  dev_t device = 0;
};

} // namespace

timespec next_tick() {
  timespec now{};
  timespec tick{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  while (::clock_gettime(CLOCK_REALTIME_COARSE, &tick) == 0 &&
         !is_before(now, tick))
    ::usleep(500);
  return tick;
}

setup_survey surveyor::survey(const survey_setup& asked) {
  if (asked.begins) {
    since_ = next_tick();
    return {};
  }
  setup_survey found{.left_processes = has_lasting_children()};
  change_walk changes{
      since_, asked.secrets, {workspace_, scratch_}, on_progress_, found};
  if (!asked.secrets.empty())
    for (const auto& own : {workspace_, scratch_})
      changes.walk_from(own, false);
  if (is_in_an_image_ && (asked.looks_outside || !asked.secrets.empty()))
    changes.walk_from("", true);
  return found;
}

} // namespace troupe::core::guest
