#include "providers/sandboxes/launch_plan.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>

namespace troupe::core {

std::string platform_check_script() {
  utsname here{};
  ::uname(&here);
  return fmt::format("[ \"$(uname -sm)\" = 'Linux {0}' ] || "
                     "{{ echo \"it runs $(uname -sm), and this troupe needs "
                     "Linux {0}\" >&2; exit 1; }}; ",
                     here.machine);
}

std::string warning_of_covered_files(std::string_view image) {
  return fmt::format(
      "the image '{}' has a folder /workspace, and the workspace "
      "covers any files in it; to work on them, set 'workdir: /workspace'",
      image);
}

std::filesystem::path temporary_folder(const environment& host) {
  const std::filesystem::path named = host.first_of({"TMPDIR"});
  return named.is_absolute() ? named : "/tmp";
}

} // namespace troupe::core
