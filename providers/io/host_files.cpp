#include "providers/io/host_files.hpp"

#include <random>

#include <fmt/format.h>
#include <sys/stat.h>

#include "messages/text/encoding.hpp"
#include "messages/text/text.hpp"
#include "providers/io/descriptor.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;

} // namespace

result<std::string> read_all(int file, std::size_t limit) {
  const auto too_large = [&] {
    return fail("it is over the limit of " + in_mebibytes(limit));
  };
  std::string bytes;
  // A string that grows as it is read would take up to three times the file.
  if (struct stat about{};
      ::fstat(file, &about) == 0 && S_ISREG(about.st_mode)) {
    const auto size = static_cast<std::size_t>(
        std::max<off_t>(about.st_size - ::lseek(file, 0, SEEK_CUR), 0));
    if (size > limit)
      return too_large();
    bytes.reserve(size);
  }
  std::array<char, 64 * 1024> buffer;
  for (;;) {
    const auto size = ::read(file, buffer.data(), buffer.size());
    if (size == 0)
      return bytes;
    if (size < 0 && errno != EINTR)
      return fail(reason());
    bytes.append(buffer.data(), size > 0 ? static_cast<std::size_t>(size) : 0);
    if (bytes.size() > limit)
      return too_large();
  }
}

result<std::string> read_bytes(const fs::path& path, std::size_t limit) {
  const descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  return file ? read_all(file.get(), limit) : fail(reason());
}

result<std::string> read_text(const fs::path& path, std::size_t limit) {
  return read_bytes(path, limit).and_then([](std::string bytes) {
    const auto encoding = marked_encoding(bytes);
    return to_utf8(std::move(bytes), encoding);
  });
}

bool lies_within(const fs::path& inner, const fs::path& folder) {
  std::error_code ignored;
  // Paths are resolved twice, since a `..` after a missing folder can uncover
  // another link.
  const auto real = [&](const fs::path& path) {
    return fs::weakly_canonical(fs::weakly_canonical(path, ignored), ignored);
  };
  const auto way = real(inner).lexically_relative(real(folder));
  return !way.empty() && *way.begin() != "..";
}

bool make_private_folders(const fs::path& folder) {
  const auto make = [&] {
    return ::mkdir(folder.c_str(), 0700) == 0 || errno == EEXIST;
  };
  return make() || (errno == ENOENT && folder.has_relative_path() &&
                    make_private_folders(folder.parent_path()) && make());
}

result<void> replace_file(const fs::path& path, std::string_view content,
                          std::optional<unsigned> mode) {
  const auto cannot = [&](const std::string& why) {
    return fail(fmt::format("cannot write {}: {}", path.string(), why));
  };
  struct stat old {};
  const bool existed = ::stat(path.c_str(), &old) == 0;
  // Renaming over something like /dev/null would destroy it.
  if (existed && !S_ISREG(old.st_mode))
    return cannot("it is not a regular file");
  std::error_code failure;
  // Without the dot, a new file's bare name would have no folder.
  const auto target = fs::weakly_canonical("." / path, failure);
  if (!failure)
    fs::create_directories(target.parent_path(), failure);
  if (failure)
    return cannot(failure.message());
  const auto draft = target.parent_path() /
                     fmt::format(".troupe-{:08x}", std::random_device{}());
  const descriptor file{::open(draft.c_str(),
                               O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                               mode.value_or(0666))};
  if (file &&
      (!existed || mode || ::fchmod(file.get(), old.st_mode & 0777U) == 0) &&
      write_all(file.get(), content) &&
      ::rename(draft.c_str(), target.c_str()) == 0)
    return {};
  const auto why = reason();
  ::unlink(draft.c_str());
  return cannot(why);
}

} // namespace troupe::core
