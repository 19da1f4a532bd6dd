#pragma once

#include <csignal>
#include <initializer_list>

#include <spawn.h>

#include "providers/io/descriptor.hpp"

namespace troupe::core {

/// Starts a program with every signal at its default. The program gets a
/// session of its own, so it has no terminal and Ctrl-C does not reach it.
/// `streams` become its descriptors 0, 1, 2 and so on, and no stream's number
/// may be lower than its position. Returns -1, with `errno` set, on failure.
inline pid_t spawn_process(const char* program, char* const* arguments,
                           char* const* environment,
                           std::initializer_list<int> streams) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int position = 0;
  for (const int stream : streams)
    posix_spawn_file_actions_adddup2(&actions, stream, position++);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID |
                                            POSIX_SPAWN_SETSIGMASK |
                                            POSIX_SPAWN_SETSIGDEF);
  pid_t child = -1;
  const int failure = posix_spawnp(&child, program, &actions, &attributes,
                                   arguments, environment);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = failure;
  return failure == 0 ? child : -1;
}

/// Puts an executable in memory, to be run by its `path()`. The descriptor's
/// number is at least `streams`, so the child's own streams do not replace it.
inline descriptor executable_in_memory(std::string_view image,
                                       int streams = 3) {
  // This flag is MFD_EXEC, which newer kernels may demand and older ones
  // refuse.
  constexpr unsigned executable = 0x10;
  constexpr unsigned flags = MFD_CLOEXEC | MFD_ALLOW_SEALING;
  descriptor file{::memfd_create("troupe-guest", flags | executable)};
  if (!file)
    file = descriptor{::memfd_create("troupe-guest", flags)};
  // The seals keep one sandbox from changing the program of the next.
  if (!file || !write_all(file.get(), image) ||
      ::fcntl(file.get(), F_ADD_SEALS,
              F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) != 0)
    return {};
  return descriptor{::fcntl(file.get(), F_DUPFD_CLOEXEC, streams)};
}

} // namespace troupe::core
