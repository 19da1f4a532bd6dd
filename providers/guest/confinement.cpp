#include "providers/guest/confinement.hpp"

#include <linux/capability.h>
#include <linux/landlock.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "providers/guest/namespaces.hpp"
#include "providers/io/descriptor.hpp"

namespace troupe::core::guest {
namespace {

// These constants are spelt out, since the build's kernel headers may be older
// than the running kernel.
constexpr std::uint64_t rights_of_abi_2 = (1U << 14U) - 1;
constexpr std::uint64_t right_to_truncate = 1U << 14U; // ABI 3
constexpr std::uint64_t scope_of_signals = 1U << 1U;   // ABI 6

struct ruleset_attributes {
  std::uint64_t files = 0;
  std::uint64_t network = 0;
  std::uint64_t scoped = 0;
};

constexpr std::uint64_t reading = LANDLOCK_ACCESS_FS_EXECUTE |
                                  LANDLOCK_ACCESS_FS_READ_FILE |
                                  LANDLOCK_ACCESS_FS_READ_DIR;
constexpr std::uint64_t on_one_file = LANDLOCK_ACCESS_FS_READ_FILE |
                                      LANDLOCK_ACCESS_FS_WRITE_FILE |
                                      right_to_truncate;

bool apply_landlock(long abi, const std::string& scratch, bool in_namespaces) {
  const ruleset_attributes handled{.files = rights_of_abi_2 |
                                            (abi >= 3 ? right_to_truncate : 0),
                                   .scoped = abi >= 6 ? scope_of_signals : 0};
  const descriptor rules{static_cast<int>(
      ::syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0))};
  bool applied = static_cast<bool>(rules);
  const auto allow = [&](const std::string& path, std::uint64_t rights) {
    const descriptor target{::open(path.c_str(), O_PATH | O_CLOEXEC)};
    const landlock_path_beneath_attr rule{rights & handled.files, target.get()};
    if (target && ::syscall(SYS_landlock_add_rule, rules.get(),
                            LANDLOCK_RULE_PATH_BENEATH, &rule, 0) != 0)
      applied = false;
  };
  constexpr std::uint64_t working = ~std::uint64_t{
      LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK};
  allow(".", working);
  allow(scratch, working);
  if (in_namespaces) {
    allow("/dev/shm", working);
    // These lead only to the sandbox's own terminals. Each command has a
    // session of its own, and so lacks the user's.
    allow("/dev/pts", on_one_file | LANDLOCK_ACCESS_FS_READ_DIR);
    allow("/dev/ptmx", on_one_file);
    allow("/dev/tty", on_one_file);
  }
  for (const char* name : system_folders)
    allow(std::string{"/"} + name, reading);
  allow("/proc", reading);
  allow("/sys", reading);
  // The resolver's file is often a link out of /etc.
  allow("/etc/resolv.conf", LANDLOCK_ACCESS_FS_READ_FILE);
  for (const char* device : {"null", "zero", "full", "random", "urandom"})
    allow(std::string{"/dev/"} + device, on_one_file);
  return applied && ::syscall(SYS_landlock_restrict_self, rules.get(), 0) == 0;
}

bool apply_seccomp(long abi, bool network, bool in_namespaces,
                   bool has_a_loopback) {
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  bool applied = filter != nullptr;
  const auto deny = [&](const char* call,
                        std::initializer_list<scmp_arg_cmp> when = {},
                        unsigned code = EACCES) {
    applied =
        applied && seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(code),
                                          seccomp_syscall_resolve_name(call),
                                          static_cast<unsigned>(when.size()),
                                          when.begin()) == 0;
  };
  // io_uring would open sockets unseen, and the keyring is the user's own.
  for (const char* call :
       {"io_uring_setup", "keyctl", "add_key", "request_key"})
    deny(call, {}, ENOSYS);
  if (has_a_loopback) {
    // A network namespace holds in only these two families. A Unix socket could
    // reach the host's by their paths.
    deny("socket", {{0, SCMP_CMP_GT, AF_INET6}});
    for (unsigned family = 0; family < AF_INET6; ++family)
      if (family != AF_INET)
        deny("socket", {{0, SCMP_CMP_EQ, family}});
  } else if (!network) {
    deny("socket");
  }
  if (!network) {
    // A socket of a datagram pair can still send to any socket that has a name.
    for (const unsigned type : {SOCK_DGRAM, SOCK_RAW})
      deny("socketpair", {{1, SCMP_CMP_MASKED_EQ, 0xF, type}});
  }
  // Without an IPC namespace, these calls reach other processes.
  if (!in_namespaces)
    for (const char* call :
         {"shmget", "shmat", "shmctl", "msgget", "msgsnd", "msgrcv", "msgctl",
          "semget", "semop", "semtimedop", "semctl", "mq_open", "mq_unlink"})
      deny(call, {}, ENOSYS);
  if (abi < 3) {
    deny("truncate");
    // O_TRUNC truncates even a file that is not opened for writing.
    for (const unsigned access : {O_RDONLY, O_ACCMODE}) {
      deny("open",
           {{1, SCMP_CMP_MASKED_EQ, O_TRUNC | O_ACCMODE, O_TRUNC | access}});
      deny("openat",
           {{2, SCMP_CMP_MASKED_EQ, O_TRUNC | O_ACCMODE, O_TRUNC | access}});
    }
    deny("openat2", {}, ENOSYS); // A filter cannot see this call's flags.
  }
  applied = applied && seccomp_load(filter) == 0;
  seccomp_release(filter);
  return applied;
}

/// After `PR_SET_NO_NEW_PRIVS`, not even root gets the capabilities back.
bool drop_capabilities() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> none{};
  return ::syscall(SYS_capset, &header, none.data()) == 0;
}

} // namespace

result<void> confine(const wire::confinement& asked, const std::string& scratch,
                     bool in_namespaces) {
  const long abi = std::min(::syscall(SYS_landlock_create_ruleset, nullptr, 0,
                                      LANDLOCK_CREATE_RULESET_VERSION),
                            static_cast<long>(asked.highest_abi));
  if (abi < 2)
    return fail(
        "sandlock needs Landlock ABI 2 (Linux 5.19, with Landlock turned "
        "on), which this kernel lacks; use --run-on docker");
  if (abi < 6 && !in_namespaces)
    return fail(
        "sandlock cannot keep commands from signalling other processes: "
        "that needs user namespaces, or Landlock ABI 6 (Linux 6.12); "
        "allow user namespaces, or use --run-on docker");
  const bool has_a_loopback =
      !asked.network && in_namespaces && enter_own_network();
  if (asked.needs_a_loopback && !has_a_loopback)
    return fail(std::string{wire::no_network_namespace});
  if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      !apply_landlock(abi, scratch, in_namespaces) || !drop_capabilities() ||
      !apply_seccomp(abi, asked.network, in_namespaces, has_a_loopback))
    return fail("sandlock's rules could not be applied: " + reason());
  return {};
}

} // namespace troupe::core::guest
