#include "providers/guest/namespaces.hpp"

#include <algorithm>
#include <climits>
#include <csignal>

#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "providers/guest/confinement.hpp"
#include "providers/guest/overlay.hpp"
#include "providers/guest/workspace.hpp"

namespace troupe::core::guest {
namespace {

bool write_proc(const char* path, const std::string& text) {
  const descriptor file{::open(path, O_WRONLY | O_CLOEXEC)};
  return file && write_all(file.get(), text);
}

bool stay_the_same_user(uid_t user, gid_t group) {
  const auto to_itself = [](unsigned id) {
    return std::to_string(id) + " " + std::to_string(id) + " 1";
  };
  return write_proc("/proc/self/setgroups", "deny") &&
         write_proc("/proc/self/uid_map", to_itself(user)) &&
         write_proc("/proc/self/gid_map", to_itself(group));
}

bool bind_mount(const std::string& from, const std::string& to) {
  return ::mount(from.c_str(), to.c_str(), nullptr, MS_BIND | MS_REC,
                 nullptr) == 0;
}

/// Makes `/name` of the host appear in the new root.
bool mirror(const std::string& name, bool is_folder) {
  const auto original = "/host/" + name;
  const auto copy = "/new/" + name;
  std::array<char, PATH_MAX> target{};
  if (::readlink(original.c_str(), target.data(), target.size() - 1) > 0)
    return ::symlink(target.data(), copy.c_str()) == 0;
  const int made = is_folder ? ::mkdir(copy.c_str(), 0755)
                             : ::mknod(copy.c_str(), S_IFREG | 0644, 0);
  return made == 0 && bind_mount(original, copy);
}

bool is_mirrored(const std::string& name, bool confined) {
  if (!confined)
    return name != "workspace" && name != "proc";
  // /run is there only for the resolver's file; Landlock hides the rest.
  return name == "dev" || name == "sys" || name == "run" ||
         std::find(system_folders.begin(), system_folders.end(), name) !=
             system_folders.end();
}

/// Read-only mounts stop what Landlock does not, such as chmod.
bool protect_system(const std::string& root) {
  struct {
    std::uint64_t set = MS_RDONLY, clear = 0, propagation = 0,
                  user_namespace = 0;
  } read_only;
  for (const auto& [name, is_folder] : entries_of(open_folder(AT_FDCWD, root)))
    if (is_folder && ::syscall(SYS_mount_setattr, AT_FDCWD,
                               (root + '/').append(name).c_str(), AT_RECURSIVE,
                               &read_only, sizeof read_only) != 0)
      return false;
  return true;
}

bool mount_overlay(const wire::overlay_mount& wanted) {
  return ::mount("overlay", wanted.target.c_str(), "overlay", 0,
                 wanted.options.c_str()) == 0 &&
         (wanted.options.find(with_redirects) == std::string::npos ||
          last_overlay_renames_folders());
}

/// A mount needs a folder to sit on, and the host's root must not get one. So
/// the root is rebuilt in memory from the host's top-level entries.
bool rebuild_root(const std::string& workspace_path,
                  const std::string& private_tmp) {
  const auto memory_at = [](const char* path) {
    return ::mount("tmpfs", path, "tmpfs", MS_NOSUID, "mode=755") == 0;
  };
  // Where the sandbox cannot have terminals of its own, the user's are hidden.
  const auto own_terminals = [&] {
    return ::mount("devpts", "/new/dev/pts", "devpts", MS_NOSUID | MS_NOEXEC,
                   "newinstance,ptmxmode=0666,mode=0600") == 0 ||
           memory_at("/new/dev/pts") || errno == ENOENT;
  };
  const auto pivot = [](const char* root, const char* old) {
    return ::syscall(SYS_pivot_root, root, old) == 0;
  };
  // The first pivot moves the scratch mount off the host's /tmp again.
  if (!memory_at("/tmp") || ::mkdir("/tmp/host", 0755) != 0 ||
      !pivot("/tmp", "/tmp/host") || ::mkdir("/new", 0755) != 0 ||
      !memory_at("/new"))
    return false;
  const bool confined = !private_tmp.empty();
  for (const auto& [name, is_folder] :
       entries_of(open_folder(AT_FDCWD, "/host")))
    if (is_mirrored(name, confined) && !mirror(name, is_folder))
      return false;
  if (confined && !(protect_system("/new") && ::mkdir("/new/tmp", 0755) == 0 &&
                    bind_mount("/host" + private_tmp, "/new/tmp") &&
                    memory_at("/new/dev/shm") && own_terminals()))
    return false;
  return ::mkdir("/new/workspace", 0755) == 0 &&
         bind_mount("/host" + workspace_path, "/new/workspace") &&
         ::mkdir("/new/proc", 0555) == 0 &&
         ::mount("proc", "/new/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC,
                 nullptr) == 0 &&
         ::chdir("/new") == 0 && pivot(".", ".") &&
         ::umount2(".", MNT_DETACH) == 0 && ::chdir("/workspace") == 0;
}

} // namespace

bool enter_own_network() {
  if (::unshare(CLONE_NEWNET) != 0)
    return false;
  const descriptor control{::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  ifreq loopback{};
  std::ranges::copy(std::string_view{"lo"}, loopback.ifr_name);
  loopback.ifr_flags = IFF_UP;
  return ::ioctl(control.get(), SIOCSIFFLAGS, &loopback) == 0;
}

pid_t fork_into_namespaces(const std::string& private_tmp,
                           const std::vector<wire::overlay_mount>& overlays) {
  const auto workspace_path = workspace{}.real_path();
  const uid_t user = ::geteuid();
  const gid_t group = ::getegid();
  const long flags = SIGCHLD | CLONE_NEWNS | CLONE_NEWPID |
                     (user == 0 ? 0 : CLONE_NEWUSER) |
                     (private_tmp.empty() ? 0 : CLONE_NEWIPC);
  // Some kernels grant the namespaces and then refuse every mount in them.
  pipe_ends confirmation;
  const auto child =
      static_cast<pid_t>(::syscall(SYS_clone, flags, 0L, 0L, 0L, 0L));
  if (child == 0) {
    if ((user != 0 && !stay_the_same_user(user, group)) ||
        ::mount(nullptr, "/", nullptr, MS_SLAVE | MS_REC, nullptr) != 0 ||
        !std::ranges::all_of(overlays, mount_overlay) ||
        !rebuild_root(workspace_path, private_tmp) ||
        !write_all(confirmation.writing.get(), "y"))
      ::_exit(1);
    return 0;
  }
  confirmation.writing = {};
  char agreed = 0;
  if (child < 0 || ::read(confirmation.reading.get(), &agreed, 1) == 1)
    return child;
  ::waitpid(child, nullptr, 0);
  return -1;
}

} // namespace troupe::core::guest
