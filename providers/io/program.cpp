#include "providers/io/program.hpp"

#include <filesystem>
#include <thread>

#include <fmt/format.h>
#include <sys/wait.h>

#include "messages/text/text.hpp"
#include "providers/io/spawn.hpp"

namespace troupe::core::io {

std::optional<std::string> find_on_path(std::string_view program,
                                        const environment& variables) {
  const auto path = variables.first_of({"PATH"});
  for (std::size_t at = 0; at < path.size();
       at = std::min(path.find(':', at), path.size()) + 1) {
    const auto file =
        std::filesystem::path{path.substr(at, path.find(':', at) - at)} /
        program;
    std::error_code ignored;
    if (::access(file.c_str(), X_OK) == 0 &&
        !std::filesystem::is_directory(file, ignored))
      return file.native();
  }
  return std::nullopt;
}

result<std::string> run_to_its_end(const std::vector<std::string>& command,
                                   const environment& variables,
                                   const std::stop_token& stop) {
  using namespace std::chrono_literals;
  using clock = std::chrono::steady_clock;
  const descriptor nothing{::open("/dev/null", O_RDONLY | O_CLOEXEC)};
  const auto out = memory_file("out", "");
  const auto err = memory_file("err", "");
  const auto program =
      find_on_path(command.front(), variables).value_or(command.front());
  const pid_t child = spawn_process(program.c_str(), c_strings(command).data(),
                                    c_strings(variables.entries()).data(),
                                    {nothing.get(), out.get(), err.get()});
  if (child < 0) {
    const auto why = reason();
    return fail(fmt::format("cannot run {}: {}", command.front(), why));
  }
  int status = -1;
  for (const auto deadline = clock::now() + 20s;
       ::waitpid(child, &status, WNOHANG) == 0;
       std::this_thread::sleep_for(5ms))
    if (clock::now() > deadline || stop.stop_requested()) {
      ::kill(-child, SIGKILL);
      ::waitpid(child, nullptr, 0);
      return fail(command.front() + " does not answer");
    }
  if (status == 0)
    return contents_of(out.path());
  return fail(
      excerpt(trim(contents_of(err.path()) + contents_of(out.path())), 400),
      fault::transient);
}

} // namespace troupe::core::io
