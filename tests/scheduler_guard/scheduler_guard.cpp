#include "tests/scheduler_guard/scheduler_guard.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <linux/futex.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

extern "C" [[gnu::weak]] void
print_stack() asm("__sanitizer_print_stack_trace");

namespace troupe::core::test {
namespace {

struct address_range {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
};

/// The code of the libraries that may make any call. The sanitizers and the
/// unwinder are among them, as they are not part of what is being checked.
std::array<address_range, 16> exempt_code;
std::size_t exempt_count = 0;
bool is_on = false;
bool has_caf_1 = false;
thread_local const char** report_to = nullptr;

int exempt_if_trusted(dl_phdr_info* library, std::size_t, void*) {
  const std::string_view path = library->dlpi_name;
  const auto name = path.substr(path.rfind('/') + 1);
  if (!name.starts_with("libcaf") && !name.starts_with("libasan") &&
      !name.starts_with("libubsan") && !name.starts_with("libgcc_s"))
    return 0;
  for (int at = 0; at < library->dlpi_phnum; ++at)
    if (const auto& part = library->dlpi_phdr[at];
        part.p_type == PT_LOAD && (part.p_flags & PF_X) != 0) {
      const auto begin = library->dlpi_addr + part.p_vaddr;
      exempt_code.at(exempt_count++) = {begin, begin + part.p_memsz};
    }
  is_on = is_on || name.starts_with("libcaf_core");
  has_caf_1 = has_caf_1 || (name.starts_with("libcaf_core") &&
                            !name.starts_with("libcaf_core.so.0"));
  return 0;
}

[[gnu::constructor]] void find_exempt_code() {
  ::dl_iterate_phdr(exempt_if_trusted, nullptr);
}

bool is_exempt(const void* caller) {
  const auto address = reinterpret_cast<std::uintptr_t>(caller);
  for (const auto& [begin, end] : exempt_code)
    if (address >= begin && address < end)
      return true;
  return false;
}

bool is_on_a_scheduler_thread() {
  thread_local const bool is_worker = [] {
    std::array<char, 16> name{};
    ::prctl(PR_GET_NAME, name.data());
    // These are the names that CAF 1.x and 0.17 give to their workers.
    const std::string_view given = name.data();
    return given == "caf.worker" || given == "caf.multiplexer";
  }();
  return is_worker;
}

/// CAF 1.x takes a lock in the template `monitor_action`, which is compiled
/// into the program and called straight from CAF's library. So on 1.x, a lock
/// that is taken this few frames from the library counts as CAF's own.
bool is_in_a_caf_template(const void* caller) {
  constexpr std::ptrdiff_t frames_to_the_library = 6;
  std::array<void*, 16> stack{};
  auto* const end = stack.begin() + ::backtrace(stack.data(), stack.size());
  auto* const first = std::find(stack.begin(), end, caller);
  return std::any_of(
      first, first + std::min(frames_to_the_library, end - first), is_exempt);
}

void check(const char* call, const void* caller) {
  if (!is_on || is_exempt(caller) || !is_on_a_scheduler_thread())
    return;
  if (has_caf_1 && std::string_view{call} == "pthread_mutex_lock" &&
      is_in_a_caf_template(caller))
    return;
  if (report_to != nullptr) {
    *report_to = call;
    return;
  }
  is_on = false; // Printing the stack makes forbidden calls of its own.
  std::fprintf(stderr, "scheduler guard: %s on a scheduler thread\n", call);
  if (print_stack != nullptr)
    print_stack();
  std::abort();
}

/// Futures, latches and atomics wait on a futex. So does a thread that finds
/// another initialising a local static, which is the language's doing.
bool is_a_wait(long number, long operation, const void* caller) {
  operation &= FUTEX_CMD_MASK;
  if (number != SYS_futex ||
      (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET))
    return false;
  Dl_info found{};
  return !is_on_a_scheduler_thread() || ::dladdr(caller, &found) == 0 ||
         found.dli_sname == nullptr ||
         std::string_view{found.dli_sname} != "__cxa_guard_acquire";
}

/// Every guarded function takes at most seven integers or pointers, so one
/// signature can pass on the arguments of them all.
using any_function = long (*)(long, long, long, long, long, long, long);

any_function real_function(std::atomic<void*>& cached, const char* name) {
  if (cached == nullptr)
    cached = ::dlsym(RTLD_NEXT, name);
  return reinterpret_cast<any_function>(cached.load());
}

} // namespace

bool scheduler_guard_is_on() {
  return is_on;
}

void report_forbidden_calls_to(const char** found) {
  report_to = found;
}

// Defines the C library's symbol `name`, which the program's own then hides.
#define TROUPE_GUARD_IF(name, condition)                                       \
  long guarded_##name(long, long, long, long, long, long, long) asm(#name);    \
  long guarded_##name(long a, long b, long c, long d, long e, long f,          \
                      long g) {                                                \
    static std::atomic<void*> cached;                                          \
    if (const void* caller = __builtin_return_address(0); condition)           \
      check(#name, caller);                                                    \
    return real_function(cached, #name)(a, b, c, d, e, f, g);                  \
  }
#define TROUPE_GUARD(name) TROUPE_GUARD_IF(name, true)

TROUPE_GUARD(dlopen)
TROUPE_GUARD(newlocale)
TROUPE_GUARD(pthread_mutex_lock)
TROUPE_GUARD(pthread_rwlock_rdlock)
TROUPE_GUARD(pthread_rwlock_wrlock)
TROUPE_GUARD(pthread_create)
TROUPE_GUARD(pthread_join)
TROUPE_GUARD(sem_wait)
TROUPE_GUARD(sem_clockwait)
TROUPE_GUARD(nanosleep)
TROUPE_GUARD(poll)
TROUPE_GUARD(waitpid)
TROUPE_GUARD(posix_spawn)
TROUPE_GUARD(posix_spawnp)
TROUPE_GUARD(open)
TROUPE_GUARD(openat)
TROUPE_GUARD(fopen)
TROUPE_GUARD(fopen64)
TROUPE_GUARD(stat)
TROUPE_GUARD(lstat)
TROUPE_GUARD(mkdir)
TROUPE_GUARD(unlink)
TROUPE_GUARD_IF(syscall, is_a_wait(a, c, caller))

} // namespace troupe::core::test
