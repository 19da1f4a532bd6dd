// The format is that of git's gitformat-index(5).

#include "providers/workspace/git_index.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "providers/io/host_files.hpp"

namespace troupe::core {
namespace {

constexpr std::size_t largest_git_index = std::size_t{1} << 30U;
constexpr std::size_t longest_staged_path = 4096;

/// Takes fields from the front of some bytes. Past their end it gives empty
/// fields, and is broken.
struct index_bytes {
  std::string_view take(std::uint64_t size) {
    is_broken = is_broken || size > rest.size();
    const auto taken = rest.substr(0, is_broken ? 0 : size);
    rest.remove_prefix(taken.size());
    return taken;
  }

  std::uint64_t number(std::size_t size) {
    std::uint64_t all = 0;
    for (const char byte : take(size))
      all = all << 8U | static_cast<unsigned char>(byte);
    return all;
  }

  std::uint64_t offset_varint() {
    auto byte = number(1);
    auto all = byte & 127U;
    while ((byte & 128U) != 0) {
      byte = number(1);
      all = (all + 1) << 7U | (byte & 127U);
    }
    return all;
  }

  std::string_view rest;
  bool is_broken = false;
};

struct index_file {
  std::vector<std::string> paths;
  std::string link; ///< The extension that makes this a split index.
};

result<index_file> read_index_file(const std::filesystem::path& file,
                                   std::size_t hash_size) {
  std::error_code ignored;
  const auto bytes = std::filesystem::is_other(file, ignored)
                         ? fail("it is not a regular file")
                         : read_bytes(file, largest_git_index);
  if (!bytes)
    return fail(fmt::format("{}: {}", file.string(), bytes.error().message));
  index_bytes in{*bytes};
  const bool is_signed = in.take(4) == "DIRC";
  const auto version = in.number(4);
  in.is_broken = in.is_broken || !is_signed || version < 2 || version > 4;
  index_file read;
  std::string path;
  for (auto left = in.number(4); left > 0 && !in.is_broken; --left) {
    const auto start = in.rest.size();
    in.take(40 + hash_size);
    if ((in.number(2) & 0x4000U) != 0)
      in.take(2);
    // Version 4 says how much of the path before to drop, and has no padding.
    const auto dropped = version == 4 ? in.offset_varint() : path.size();
    path.resize(path.size() - std::min<std::size_t>(dropped, path.size()));
    path += in.take(in.rest.find('\0'));
    in.take(version == 4 ? 1 : 8 - (start - in.rest.size()) % 8);
    in.is_broken = in.is_broken || path.size() > longest_staged_path;
    read.paths.push_back(path);
  }
  while (in.rest.size() > hash_size && !in.is_broken) {
    const auto name = in.take(4);
    if (const auto content = in.take(in.number(4)); name == "link")
      read.link = content;
  }
  if (in.is_broken || in.rest.size() != hash_size)
    return fail(file.string() + " is not an index that troupe knows");
  return read;
}

/// Empties the paths that an EWAH bitmap marks. Its words alternate between a
/// run of equal words, and some words as they are.
void empty_marked(index_bytes bitmap, std::vector<std::string>& paths) {
  bitmap.take(4);
  index_bytes words{bitmap.take(8 * bitmap.number(4))};
  std::size_t at = 0;
  while (!words.rest.empty() && at < paths.size()) {
    const auto marker = words.number(8);
    const auto run_end = std::min<std::size_t>(
        at + 64 * (marker >> 1U & 0xFFFFFFFFU), paths.size());
    for (; at < run_end; ++at)
      if ((marker & 1U) != 0)
        paths[at].clear();
    for (auto left = marker >> 33U; left > 0 && !words.rest.empty(); --left) {
      const auto word = words.number(8);
      for (unsigned bit = 0; bit < 64 && at < paths.size(); ++bit, ++at)
        if ((word >> bit & 1U) != 0)
          paths[at].clear();
    }
  }
}

} // namespace

result<std::vector<std::string>> staged_paths(const git_folder& repository) {
  if (::access((repository.own / "index").c_str(), F_OK) != 0)
    return {};
  const std::size_t hash_size =
      repository.setting("extensions", "objectformat") == "sha256" ? 32 : 20;
  auto index = read_index_file(repository.own / "index", hash_size);
  if (!index)
    return fail(index.error());
  auto paths = std::move(index->paths);
  // A split index names a shared one, and then marks what it deletes from it.
  index_bytes link{index->link};
  if (const auto hash = link.take(hash_size);
      hash.find_first_not_of('\0') != hash.npos) {
    std::string name = "sharedindex.";
    for (const char byte : hash)
      name += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    auto shared = read_index_file(repository.own / name, hash_size);
    if (!shared)
      return fail(shared.error());
    empty_marked(link, shared->paths);
    std::ranges::move(shared->paths, std::back_inserter(paths));
  }
  std::erase(paths, "");
  std::ranges::sort(paths);
  return paths;
}

} // namespace troupe::core
