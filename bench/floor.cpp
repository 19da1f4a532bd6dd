// Measures what the bare machine does in a second, with no pipe, limit or
// check:
//   floor spawn N   keeps N shells running
//   floor write     writes a new 1 KiB file and renames it, in this folder

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace {

void insist(bool holds) {
  if (!holds) {
    std::perror("floor");
    std::exit(1);
  }
}

template <class Once, class Finish>
void print_rate(Once once, Finish finish) {
  using clock = std::chrono::steady_clock;
  const auto began = clock::now();
  long done = 0;
  while (clock::now() - began < std::chrono::seconds{1})
    once(done++);
  finish();
  const std::chrono::duration<double> taken = clock::now() - began;
  std::printf("%f\n", static_cast<double>(done) / taken.count());
}

void spawn_shells(long in_flight) {
  posix_spawn_file_actions_t silent;
  posix_spawn_file_actions_init(&silent);
  posix_spawn_file_actions_adddup2(&silent, ::open("/dev/null", O_WRONLY), 1);
  long running = 0;
  const auto reap_down_to = [&](long most) {
    for (int status = 0; running > most; --running)
      insist(::wait(&status) > 0 && status == 0);
  };
  print_rate(
      [&](long number) {
        reap_down_to(in_flight - 1);
        std::string words[]{"sh", "-c", "echo " + std::to_string(number)};
        char* arguments[]{words[0].data(), words[1].data(), words[2].data(),
                          nullptr};
        pid_t shell = 0;
        insist(::posix_spawn(&shell, "/bin/sh", &silent, nullptr, arguments,
                             environ) == 0);
        ++running;
      },
      [&] { reap_down_to(0); });
}

void write_files() {
  const std::string content(1024, 'x');
  print_rate(
      [&](long number) {
        const int file = ::open("draft", O_WRONLY | O_CREAT | O_EXCL, 0666);
        insist(::write(file, content.data(), content.size()) == 1024 &&
               ::close(file) == 0 &&
               ::rename("draft", std::to_string(number).c_str()) == 0);
      },
      [] {});
}

} // namespace

int main(int count, char** words) {
  if (count == 3 && words[1] == std::string{"spawn"})
    spawn_shells(std::strtol(words[2], nullptr, 10));
  else if (count == 2 && words[1] == std::string{"write"})
    write_files();
  else
    return 2;
}
