#include "providers/guest/shell_process.hpp"

#include <csignal>

#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "providers/io/descriptor.hpp"

namespace troupe::core::guest {
namespace {

// The child shares the guest's `errno`. Of the child's calls only `execve` is
// likely to fail, so either `execve` leaves `errno` alone or the guest must
// wait.
#ifdef __x86_64__
constexpr int wait_if_need_be = 0;

int execute(const char* program, char** arguments, char** environment) {
  long result = SYS_execve;
  asm volatile("syscall"
               : "+a"(result)
               : "D"(program), "S"(arguments), "d"(environment)
               : "rcx", "r11", "memory");
  return static_cast<int>(-result);
}
#else
constexpr int wait_if_need_be = CLONE_VFORK;

int execute(const char* program, char** arguments, char** environment) {
  ::execve(program, arguments, environment);
  return errno;
}
#endif

} // namespace

shell::shell(std::string program, words arguments, words own,
             std::shared_ptr<const words> common)
    : program_(std::move(program)), arguments_(std::move(arguments)),
      own_(std::move(own)), common_(std::move(common)),
      argument_list_(c_strings(arguments_)),
      environment_list_(c_strings(*common_)) {
  for (auto& entry : own_) {
    const auto name = std::string_view{entry}.substr(0, entry.find('=') + 1);
    std::erase_if(environment_list_, [&](const char* other) {
      return other != nullptr && std::string_view{other}.starts_with(name);
    });
    environment_list_.insert(environment_list_.begin(), entry.data());
  }
}

pid_t shell::start(const shell_setting& setting) {
  setting_ = setting;
  if (const auto* who = setting.run_as) {
    run_as_ = {who->user, who->group};
    setting_.run_as = &run_as_;
  }
  const auto clone_with = [this](int flags) {
    return ::clone(become_the_shell, stack_.data() + stack_.size(),
                   CLONE_VM | SIGCHLD | flags, this);
  };
  const pid_t child = clone_with(wait_if_need_be);
  // QEMU shares memory only between threads.
  return child < 0 && errno == EINVAL ? clone_with(CLONE_VFORK) : child;
}

int shell::become_the_shell(void* self) {
  auto& given = *static_cast<shell*>(self);
  ::setsid();
  if (given.setting_.has_terminal)
    ::ioctl(given.setting_.streams[0], TIOCSCTTY, 0);
  if (given.setting_.folder >= 0 && ::fchdir(given.setting_.folder) != 0) {
    given.failure_ = EACCES;
    return 127;
  }
  // The C library's wrappers would act on the guest, whose memory this shares.
  if (const auto* who = given.setting_.run_as;
      who != nullptr &&
      (::syscall(SYS_setresgid, who->group, who->group, who->group) != 0 ||
       ::syscall(SYS_setresuid, who->user, who->user, who->user) != 0)) {
    given.failure_ = EPERM;
    return 127;
  }
  for (int position = 0; const int stream : given.setting_.streams) {
    if (stream == position)
      ::fcntl(stream, F_SETFD, 0);
    else if (stream >= 0)
      ::dup2(stream, position);
    ++position;
  }
  const sigset_t none{};
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  given.failure_ = execute(given.program_.c_str(), given.argument_list_.data(),
                           given.environment_list_.data());
  return 127;
}

} // namespace troupe::core::guest
