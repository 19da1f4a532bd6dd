#include "tests/support/scratch.hpp"

#include <fstream>
#include <random>

#include "providers/io/descriptor.hpp"
#include "providers/io/host_files.hpp"

namespace troupe::core::test {
namespace {

namespace fs = std::filesystem;

std::string contents(const fs::path& path) {
  const descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  return read_all(file.get(), SIZE_MAX).value_or("");
}

} // namespace

scratch::scratch() {
  auto pattern = (fs::temp_directory_path() / "troupe-test-XXXXXX").string();
  root = fs::canonical(::mkdtemp(pattern.data()));
}

scratch::~scratch() {
  std::error_code ignored;
  fs::remove_all(root, ignored);
}

fs::path scratch::write(const std::string& name,
                        std::string_view content) const {
  fs::create_directories((root / name).parent_path());
  std::ofstream{root / name, std::ios::binary} << content;
  return root / name;
}

std::string scratch::read(const std::string& name) const {
  return contents(root / name);
}

bool scratch::holds(const std::string& name) const {
  return fs::exists(root / name);
}

endless_sleep::endless_sleep()
    : seconds_(
          std::to_string(100'000'000 + std::random_device{}() % 100'000'000)) {}

std::size_t endless_sleep::running() const {
  const auto wanted = std::string{"sleep"} + '\0' + seconds_ + '\0';
  std::size_t count = 0;
  for (const auto& process : fs::directory_iterator{"/proc"})
    count += contents(process.path() / "cmdline") == wanted ? 1 : 0;
  return count;
}

} // namespace troupe::core::test
