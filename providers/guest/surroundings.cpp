#include "providers/guest/surroundings.hpp"

#include <chrono>
#include <csignal>
#include <cstdio>

#include <sys/stat.h>
#include <sys/wait.h>

#include "providers/guest/folder.hpp"
#include "providers/guest/git_defaults.hpp"
#include "providers/guest/launcher.hpp"
#include "providers/guest/split.hpp"

namespace troupe::core::guest {
namespace {

/// The results come on a descriptor that start-up files are unlikely to use.
constexpr int variables_descriptor = 9;

/// `command .` survives an error in a file. A profile usually reads `.bashrc`,
/// and one that does not gets it read here. The same goes for `/etc/profile`
/// and `/etc/profile.d`.
constexpr const char* login_script =
    R"sh(exec 9>&3 3>&-; troupe_guest=$1; set --
troupe_rc=yes
if [ -r /etc/profile ]; then
  while read -r troupe_line || [ -n "$troupe_line" ]; do
    case $troupe_line in *profile.d*) troupe_rc= ;; esac
  done </etc/profile
  command . /etc/profile
fi
[ -z "$troupe_rc" ] || for troupe_file in /etc/profile.d/*.sh; do [ -r "$troupe_file" ] && command . "$troupe_file"; done
troupe_rc=${BASH_VERSION:+.bashrc}
for troupe_file in ${BASH_VERSION:+.bash_profile .bash_login} .profile; do
  [ -r "$HOME/$troupe_file" ] || continue
  [ -z "$troupe_rc" ] || case $(<"$HOME/$troupe_file") in *.bashrc*) troupe_rc= ;; esac
  command . "$HOME/$troupe_file"; break
done
[ -n "$troupe_rc" ] && [ -r "$HOME/.bashrc" ] && command . "$HOME/.bashrc"
[ -n "$BASH_VERSION" ] && troupe_file=${BASH_ENV:-$ENV} || troupe_file=$ENV
[ -f "$troupe_file" ] && command . "$troupe_file"
exec "$troupe_guest" variables)sh";

bool is_a_system_folder(std::string_view folder) {
  for (const std::string_view root : {"/usr/local", "/usr"})
    if (folder.starts_with(root))
      folder.remove_prefix(root.size());
  return folder == "/bin" || folder == "/sbin";
}

/// Debian's and Alpine's /etc/profile throw the image's PATH away. So the
/// image's stays whole, behind the folders that the login put first.
std::string merged_path(std::string_view login, std::string_view image) {
  auto folders = split_at(':', login);
  const auto own = split_at(':', image);
  folders.insert(std::ranges::find_if(folders, is_a_system_folder), own.begin(),
                 own.end());
  std::string path;
  for (auto each = folders.begin(); each != folders.end(); ++each)
    if (std::find(folders.begin(), each, *each) == each)
      path.append(path.empty() ? "" : ":").append(*each);
  return path;
}

/// SIGCHLD is blocked, so it can be waited for.
void wait_or_kill(pid_t child, std::chrono::seconds limit) {
  sigset_t ended;
  sigemptyset(&ended);
  sigaddset(&ended, SIGCHLD);
  const timespec a_while{.tv_nsec = 100'000'000};
  for (const auto deadline = std::chrono::steady_clock::now() + limit;
       ::waitpid(child, nullptr, WNOHANG) == 0;
       ::sigtimedwait(&ended, nullptr, &a_while))
    if (std::chrono::steady_clock::now() > deadline) {
      ::kill(-child, SIGKILL);
      ::kill(child, SIGKILL);
    }
}

bool write_whole_file(const std::string& path, const std::string& text) {
  const descriptor file{
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644)};
  return file && write_all(file.get(), text);
}

} // namespace

std::vector<std::string> login_variables(const account* run_as) {
  const descriptor null{::open("/dev/null", O_RDWR | O_CLOEXEC)};
  const auto printed = memory_file("variables", "");
  std::array<char, 4096> guest{};
  if (!printed ||
      ::readlink("/proc/self/exe", guest.data(), guest.size() - 1) <= 0)
    return {};
  // Most `.bashrc` files return at once unless the shell is interactive.
  const auto bash = find_program("bash");
  auto words = bash ? shell::words{"bash", "--norc", "+o", "history", "-i"}
                    : shell::words{"sh"};
  words.insert(words.end(), {"-c", login_script, words.front(), guest.data()});
  shell::words image;
  for (char** entry = environ; *entry != nullptr; ++entry)
    image.emplace_back(*entry);
  shell login{bash.value_or("/bin/sh"),
              std::move(words),
              {},
              std::make_shared<const shell::words>(std::move(image))};
  const pid_t child = login.start(
      {.streams = {null.get(), null.get(), null.get(), printed.get()},
       .run_as = run_as});
  if (child < 0)
    return {};
  wait_or_kill(child, std::chrono::seconds{10});

  auto variables = split_at('\0', contents_of(printed.path()));
  std::erase_if(variables, [](const std::string& entry) {
    const auto name = entry.substr(0, entry.find('='));
    return name == entry || name == "PWD" || name == "OLDPWD" ||
           name == "SHLVL" || name == "_" || name == "PS1" || name == "PS2";
  });
  const char* path = ::getenv("PATH");
  for (auto& entry : variables)
    if (entry.starts_with("PATH="))
      entry = "PATH=" + merged_path(entry.substr(5), path ? path : "");
  return variables;
}

int print_variables() {
  std::string all;
  for (char** entry = environ; *entry != nullptr; ++entry)
    all.append(*entry) += '\0';
  return write_all(variables_descriptor, all) ? 0 : 1;
}

std::vector<std::string> prepare_git(const std::string& scratch,
                                     bool in_an_image) {
  std::string settings{neutral_git_author};
  if (in_an_image) {
    settings += "[safe]\n\tdirectory = *\n";
    // Every release of git reads this file, and only those since 2.32 read the
    // variable. The file is replaced and not written to, in case it is one of
    // the host's that the engine has mounted.
    const std::string system = "/etc/gitconfig";
    const auto draft = system + ".troupe";
    if (write_whole_file(draft, settings + contents_of(system)) &&
        ::rename(draft.c_str(), system.c_str()) == 0)
      return {};
    ::mkdir(scratch.c_str(), 0755);
  }
  const auto path = scratch + "/.troupe-gitconfig";
  if (!write_whole_file(path, settings.append(system_git_settings)))
    return {};
  return {"GIT_CONFIG_SYSTEM=" + path};
}

} // namespace troupe::core::guest
