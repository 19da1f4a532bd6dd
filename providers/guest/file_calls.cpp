#include "providers/guest/file_calls.hpp"

#include <algorithm>
#include <cstdio>
#include <ctime>

#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "providers/guest/line_window.hpp"
#include "providers/guest/stale_write.hpp"
#include "providers/guest/text_replacement.hpp"
#include "providers/guest/tree_chunks.hpp"

namespace troupe::core::guest {
namespace {

constexpr std::size_t chunk_size = 64 * 1024;

/// How far into a file a read may look. All other calls wait meanwhile.
constexpr std::size_t longest_scan = 1024 * 1024 * 1024;

struct regular_file {
  descriptor file;
  struct stat facts {};

  std::size_t size() const { return static_cast<std::size_t>(facts.st_size); }
};

/// Without O_NONBLOCK, a named pipe would hang the guest.
constexpr int for_reading =
    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;

result<regular_file> as_regular(descriptor file, std::string_view path) {
  regular_file opened{std::move(file)};
  if (!opened.file || ::fstat(opened.file.get(), &opened.facts) != 0)
    return fail_on(path);
  if (S_ISDIR(opened.facts.st_mode))
    return fail(std::string{path} + " is a folder; use list_files");
  if (!S_ISREG(opened.facts.st_mode))
    return fail(std::string{path} + " is not a regular file");
  return opened;
}

result<regular_file> open_regular(const entry& target, std::string_view path) {
  return as_regular(
      descriptor{::openat(target.folder, target.name.c_str(), for_reading)},
      path);
}

/// Opens the usual path, which has no link and no dots, in one system call. The
/// result is empty for any other path, and where the kernel or a filter has no
/// `openat2`.
descriptor open_plainly(const workspace& files, const std::string& path) {
  if (!is_plain_path(path))
    return {};
  open_how how{.flags = for_reading,
               .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};
  return descriptor{static_cast<int>(
      ::syscall(SYS_openat2, files.root(), path.c_str(), &how, sizeof how))};
}

file_version mix(file_version so_far, std::string_view bytes) {
  for (std::size_t at = 0; at < bytes.size(); at += chunk_size)
    so_far = so_far * 0x9E3779B97F4A7C15 +
             std::hash<std::string_view>{}(bytes.substr(at, chunk_size));
  return so_far;
}

/// Passes the file to `wants_more` in chunks, and returns the file's version. A
/// file too large to digest at every call is versioned by its size and time.
template <class Visit>
result<file_version> scan(const regular_file& opened, std::string_view path,
                          Visit wants_more) {
  const bool digest = opened.size() <= largest_payload;
  file_version version = 0;
  bool wanted = true;
  std::array<char, chunk_size> buffer;
  for (std::size_t at = 0; at < opened.size() && (wanted || digest);) {
    if (at >= longest_scan)
      return fail(std::string{path} + " is too large to read that far into; "
                                      "use execute_command");
    const auto size = ::read(opened.file.get(), buffer.data(), buffer.size());
    if (size < 0)
      return fail_on(path);
    if (size == 0)
      break;
    const std::string_view chunk{buffer.data(), static_cast<std::size_t>(size)};
    at += chunk.size();
    version = digest ? mix(version, chunk) : 0;
    wanted = wanted && wants_more(chunk);
  }
  const auto& changed = opened.facts.st_mtim;
  return digest ? version
                : opened.size() ^ static_cast<file_version>(
                                      changed.tv_sec << 30 ^ changed.tv_nsec);
}

/// Opens a temporary file. Two guests can share a folder, so the name comes
/// from the clock. The name is reused until it is found taken, since a large
/// folder is slow to search for new names.
std::pair<descriptor, std::string> open_draft(int folder, mode_t mode) {
  const auto new_name = [] {
    timespec now{};
    ::clock_gettime(CLOCK_REALTIME, &now);
    return ".troupe-" + std::to_string(now.tv_sec) + "-" +
           std::to_string(now.tv_nsec);
  };
  for (static auto name = new_name();; name = new_name())
    if (descriptor file{::openat(folder, name.c_str(),
                                 O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                 mode)};
        file || errno != EEXIST)
      return {std::move(file), name};
}

/// Puts a new file in place with one rename, keeping the old mode and owner.
/// Only a model's write has a `report`.
sandbox_reply store(const entry& target, std::string_view path,
                    std::string_view content,
                    std::optional<file_version> edited_from,
                    std::optional<std::string> report) {
  struct stat old {};
  const bool existed = ::fstatat(target.folder, target.name.c_str(), &old,
                                 AT_SYMLINK_NOFOLLOW) == 0;
  if (existed && !S_ISREG(old.st_mode))
    return fail(std::string{path} + " is not a regular file");
  const auto [file, draft] = open_draft(target.folder, existed ? 0600 : 0666);
  if (!file)
    return fail_on(path);
  if (existed)
    std::ignore = ::fchown(file.get(), old.st_uid, old.st_gid);
  if (!write_all(file.get(), content) ||
      (existed && ::fchmod(file.get(), old.st_mode & 07777U) != 0) ||
      ::renameat(target.folder, draft.c_str(), target.folder,
                 target.name.c_str()) != 0) {
    auto why = fail_on(path);
    ::unlinkat(target.folder, draft.c_str(), 0);
    return why;
  }
  return file_written{{target.path, mix(0, content)},
                      edited_from,
                      report ? report_of_links(old.st_nlink) + *report : ""};
}

/// Returns as much of a file as `fit_rewrite` judges it by, if it exists.
std::optional<std::string> start_of(const entry& target) {
  const auto opened = open_regular(target, target.path);
  if (!opened)
    return std::nullopt;
  std::string start(std::min(opened->size(), judged_before_a_rewrite), '\0');
  start.resize(static_cast<std::size_t>(std::max<ssize_t>(
      ::read(opened->file.get(), start.data(), start.size()), 0)));
  return start;
}

bool changed_since(file_version seen, const entry& target) {
  const auto opened = open_regular(target, target.path);
  // A deleted file has no content to lose, and cannot be read again.
  if (!opened)
    return false;
  const auto version = scan(*opened, target.path, [](auto) { return false; });
  return !version || *version != seen;
}

} // namespace

sandbox_reply perform(const workspace& files, const read_file& call) {
  const auto inside = files.relative(call.path).value_or("");
  std::string resolved{inside.substr(inside.starts_with('/') ? 1 : 0)};
  auto file = open_plainly(files, resolved);
  if (!file) {
    const auto target = files.resolve(call.path, parents::must_exist);
    if (!target)
      return fail(target.error());
    resolved = target->path;
    file =
        descriptor{::openat(target->folder, target->name.c_str(), for_reading)};
  }
  const auto opened = as_regular(std::move(file), call.path);
  if (!opened)
    return fail(opened.error());

  line_window window{call, {.size = opened->size()}};
  const auto version =
      scan(*opened, call.path, [&](auto chunk) { return window.take(chunk); });
  if (!version)
    return fail(version.error());
  window.found.file = {files.name_of(resolved), *version};
  return std::move(window.found);
}

sandbox_reply perform(const workspace& files, const write_file& call) {
  if (call.path.ends_with('/'))
    return fail(call.path + " names a folder, not a file");
  const auto target = files.resolve(call.path, parents::create);
  if (!target)
    return fail(target.error());
  // One read of a small file serves both checks.
  const auto old = call.for_model ? start_of(*target) : std::nullopt;
  const auto has_changed = [&](file_version seen) {
    return old && old->size() < judged_before_a_rewrite
               ? mix(0, *old) != seen
               : changed_since(seen, *target);
  };
  if (const auto fresh = refuse_stale_write(call, target->path, has_changed);
      !fresh)
    return fail(fresh.error());
  if (!call.for_model)
    return store(*target, call.path, call.content, std::nullopt, std::nullopt);
  auto fitted = old ? fit_rewrite(*old, call) : new_content{};
  if (!fitted)
    return fail(fitted.error());
  return store(*target, call.path,
               fitted->bytes.empty() ? call.content : fitted->bytes,
               std::nullopt, std::move(fitted->report));
}

sandbox_reply perform(const workspace& files, const replace_text& call) {
  const auto target = files.resolve(call.path, parents::must_exist);
  if (!target)
    return fail(target.error());
  const auto opened = open_regular(*target, call.path);
  if (!opened)
    return fail(opened.error());
  if (opened->size() + call.new_text.size() > call.max_bytes)
    return too_large_to_edit(call.path);

  std::string content;
  content.reserve(opened->size());
  const auto version = scan(*opened, call.path, [&](std::string_view chunk) {
    content += chunk;
    return true;
  });
  if (!version)
    return fail(version.error());
  const auto edited = text_edit{content, call}.apply();
  if (!edited)
    return fail(edited.error());
  return store(*target, call.path, edited->bytes, *version,
               call.for_model ? std::optional{edited->report} : std::nullopt);
}

} // namespace troupe::core::guest
