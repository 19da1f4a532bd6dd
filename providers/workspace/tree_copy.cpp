#include "providers/workspace/tree_copy.hpp"

#include <unordered_map>

#include <fmt/format.h>

#include "providers/guest/folder.hpp"

namespace troupe::core {
namespace {

/// A batch is small enough for a guest under a tight memory cap.
constexpr std::size_t batch_bytes = 512 * 1024;

manifest listed_entries(sandbox_answer answer) {
  return std::move(std::get<tree_listing>(answer).entries);
}

} // namespace

result<descriptor> folder_tree::open() const {
  descriptor folder{::open(root_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (!folder)
    return guest::fail_on(root_.native());
  return folder;
}

result<manifest> folder_tree::list(const std::string& path) {
  return open().and_then([&](const descriptor& root) {
    return guest::scan_tree(root.get(), path, wanted_);
  });
}

result<manifest> folder_tree::look_up(const std::vector<std::string>& paths) {
  return open().map([&](const descriptor& root) {
    return guest::look_up(root.get(), paths);
  });
}

result<void> folder_tree::read(std::vector<chunk>& chunks) {
  return open().map(
      [&](const descriptor& root) { guest::read_chunks(root.get(), chunks); });
}

result<void> folder_tree::write(const std::vector<chunk>& chunks) {
  std::error_code ignored;
  std::filesystem::create_directories(root_, ignored);
  return open().and_then([&](const descriptor& root) {
    return guest::write_chunks(root.get(), chunks);
  });
}

result<manifest> sandbox_tree::list(const std::string& path) {
  return ask_(list_tree{path, {}, is_scratch_, false, root_})
      .map(listed_entries);
}

result<manifest> sandbox_tree::look_up(const std::vector<std::string>& paths) {
  if (paths.empty())
    return {};
  return ask_(list_tree{"", paths, is_scratch_, false, root_})
      .map(listed_entries);
}

result<void> sandbox_tree::read(std::vector<chunk>& chunks) {
  auto reply = ask_(fetch_chunks{chunks, is_scratch_, root_});
  if (!reply)
    return fail(reply.error());
  // Only the bytes are taken from the sandbox, and no more than were asked for.
  auto& sent = std::get<chunks_read>(*reply).chunks;
  if (sent.size() != chunks.size())
    return fail("the sandbox sent other files than were asked for");
  for (std::size_t at = 0; at < sent.size(); ++at) {
    chunks[at].data = std::move(sent[at].data);
    chunks[at].data.resize(
        std::min<std::size_t>(chunks[at].data.size(), chunks[at].length));
    chunks[at].failure = std::move(sent[at].failure);
  }
  return {};
}

result<void> sandbox_tree::write(const std::vector<chunk>& chunks) {
  return ask_(store_chunks{chunks, is_scratch_, root_})
      .map([](const sandbox_answer&) {});
}

result<void> copy_entries(const manifest& entries, tree& from, tree& to,
                          const std::atomic<bool>& stop, stop_point stops_at) {
  const auto cancelled = [] {
    return result<void>{fail("cancelled", fault::cancelled)};
  };
  std::vector<chunk> batch;
  std::size_t bytes = 0;
  result<void> unread;
  const auto flush = [&]() -> result<void> {
    if (stop && stops_at == stop_point::any_batch)
      return cancelled();
    if (auto read = from.read(batch); !read)
      return read;
    std::erase_if(batch, [&](const chunk& next) {
      if (!next.failure.empty() && next.failure != vanished && unread)
        unread = fail(next.failure);
      return !next.failure.empty();
    });
    bytes = 0;
    return to.write(std::exchange(batch, {}));
  };
  for (const auto& entry : entries) {
    // The batch may hold the end of the file before.
    if (stop)
      return batch.empty() ? cancelled() : flush().and_then(cancelled);
    if (entry.is == entry_kind::unreadable) {
      unread = fail(entry.path + ": the folder cannot be read");
      continue;
    }
    const auto size = entry.is == entry_kind::file ? entry.size : 0;
    for (std::uint64_t offset = 0; offset == 0 || offset < size;
         offset += batch_bytes) {
      const auto length = std::min<std::uint64_t>(size - offset, batch_bytes);
      batch.push_back({entry, offset, length});
      if ((bytes += length + entry.path.size() + sizeof(chunk)) >= batch_bytes)
        if (auto sent = flush(); !sent)
          return sent;
    }
  }
  return (batch.empty() ? result<void>{} : flush()).and_then([&] {
    return unread;
  });
}

result<bool> clone_entries(const manifest& entries,
                           const std::filesystem::path& from,
                           const std::filesystem::path& to,
                           const std::atomic<bool>& stop, guest::sharing how) {
  const auto source = folder_tree{from}.open();
  const auto target = folder_tree{to}.open();
  if (!source || !target)
    return fail((source ? target : source).error());
  guest::cloner files{source->get(), target->get(), how};
  for (const auto& entry : entries) {
    if (stop)
      return fail("cancelled", fault::cancelled);
    if (entry.is == entry_kind::unreadable)
      return fail(entry.path + ": the folder cannot be read");
    if (const auto copied = files.clone(entry); !copied)
      return fail(copied.error());
  }
  return files.copies_bytes();
}

result<void> copy_out(manifest entries, tree& from, tree& to,
                      const std::atomic<bool>& stop) {
  auto room = most_taken_out;
  std::string too_large;
  const auto left_out = std::erase_if(entries, [&](const tree_entry& entry) {
    const bool fits = entry.size <= room;
    room -= fits ? entry.size : 0;
    too_large = fits ? too_large : entry.path;
    return !fits;
  });
  return copy_entries(entries, from, to, stop, stop_point::end_of_file)
      .and_then([&]() -> result<void> {
        if (left_out == 0)
          return {};
        return fail(fmt::format(
            "{} files, such as {}, did not fit in the limit of 2 GiB", left_out,
            too_large));
      });
}

manifest changes_between(const manifest& before, const manifest& after) {
  const auto by_path = [](const manifest& all) {
    std::unordered_map<std::string_view, const tree_entry*> index;
    for (const auto& entry : all)
      index.emplace(entry.path, &entry);
    return index;
  };
  manifest changes;
  const auto now = by_path(after);
  // Deletions go innermost first, so that none has to pass through a new link.
  for (auto old = before.rbegin(); old != before.rend(); ++old)
    if (const auto found = now.find(old->path);
        found == now.end() || found->second->is != old->is)
      changes.push_back({old->path, entry_kind::deleted});
  const auto then = by_path(before);
  for (const auto& entry : after)
    if (const auto found = then.find(entry.path);
        found == then.end() || *found->second != entry)
      changes.push_back(entry);
  return changes;
}

} // namespace troupe::core
