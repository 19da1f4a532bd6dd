// The public calls on files and folders.

#include "providers/guest/folder.hpp"
#include "providers/guest/path_calls.hpp"
#include "providers/workspace/staged_copy.hpp"
#include "runtime/api/sandbox_operations.hpp"

namespace troupe {
namespace {

using path_action = core::use_path::action;

/// Takes the report of a call that describes one file, and trusts none of it.
core::result<core::path_report> one_file_in(core::sandbox_reply reply) {
  if (!reply)
    return core::fail(std::move(reply.error()));
  auto& report = std::get<core::path_report>(*reply);
  if (report.entries.size() != 1)
    return core::fail("the sandbox did not describe the file");
  return std::move(report);
}

file_info as_file_info(core::path_facts facts) {
  using clock = std::chrono::system_clock;
  return {std::move(facts.name),
          S_ISREG(facts.mode)   ? file_info::kind::file
          : S_ISDIR(facts.mode) ? file_info::kind::folder
                                : file_info::kind::other,
          facts.is_link,
          facts.size,
          static_cast<std::filesystem::perms>(facts.mode & 07777U),
          clock::time_point{std::chrono::duration_cast<clock::duration>(
              std::chrono::nanoseconds{facts.modified})}};
}

tl::unexpected<core::error> replaced_meanwhile(const std::string& path) {
  return core::fail(path + " was replaced while it was being read",
                    core::fault::transient);
}

tl::unexpected<core::error> over_the_limit(const std::string& path,
                                           std::uint64_t most) {
  return core::fail_as(
      EFBIG, fmt::format("{} is over the limit of {} bytes", path, most));
}

/// With no limit a device is refused, since `/dev/zero` would never end.
core::result<void> check_size(const core::path_report& piece,
                              std::uint64_t offset, const std::string& path,
                              std::optional<std::uint64_t> most) {
  const auto& facts = piece.entries.front();
  if (most && std::max(facts.size, offset + piece.data.size()) > *most)
    return over_the_limit(path, *most);
  if (!most && !S_ISREG(facts.mode) && piece.data.size() >= core::largest_piece)
    return core::fail_as(EINVAL, path + " is not a regular file");
  return {};
}

struct file_being_read {
  calls::read_file call;
  std::string content{};
  std::uint64_t inode = 0;
  int tries_left = 3;
};

void read_on(const operation& on,
             const std::shared_ptr<file_being_read>& file) {
  on.chain->call(
      core::use_path{path_action::read, file->call.path, file->call.user,
                     file->content.size()},
      [on, file](core::sandbox_reply reply) {
        auto piece = one_file_in(std::move(reply));
        if (!piece)
          return on.fail(std::move(piece.error()));
        auto& [call, content, inode, tries_left] = *file;
        const auto& facts = piece->entries.front();
        if (std::exchange(inode, facts.inode) != facts.inode &&
            !content.empty()) {
          content.clear();
          return --tries_left > 0 ? read_on(on, file)
                                  : on.finish(replaced_meanwhile(call.path));
        }
        if (auto fits =
                check_size(*piece, content.size(), call.path, call.max_bytes);
            !fits)
          return on.fail(std::move(fits.error()));
        const bool is_last = piece->data.size() < core::largest_piece;
        if (is_last && content.empty())
          return on.succeed(std::move(piece->data));
        content.reserve(std::min<std::uint64_t>(facts.size, 1U << 30U));
        content += piece->data;
        is_last ? on.succeed(std::move(content)) : read_on(on, file);
      });
}

void drop_draft(core::sandbox_port& port, core::use_path of) {
  of.does = path_action::drop_draft;
  port.submit(core::sandbox_port::new_id(), std::move(of), [](const auto&) {});
}

/// `next` has no data.
void write_on(const operation& on, core::use_path next,
              const std::shared_ptr<const std::string>& content) {
  next.is_last = content->size() - next.offset <= core::largest_piece;
  auto piece = next;
  piece.data = content->substr(next.offset, core::largest_piece);
  on.chain->call(std::move(piece),
                 [on, next, content](const core::sandbox_reply& reply) mutable {
                   next.offset += core::largest_piece;
                   if (reply && !next.is_last)
                     return write_on(on, std::move(next), content);
                   if (!reply)
                     drop_draft(*on.instance, std::move(next));
                   on.finisher()(reply);
                 });
}

core::result<void> send_file(core::call_chain& chain,
                             const std::filesystem::path& from,
                             const std::string& to, const struct stat& facts) {
  const core::descriptor file{
      ::open(from.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  core::use_path next{.does = path_action::write,
                      .path = to,
                      .draft = core::unique_number(),
                      .is_last = false,
                      .mode = facts.st_mode};
  for (core::result<void> sent; !next.is_last;) {
    auto piece = next;
    piece.data.resize(core::largest_piece);
    const auto size =
        file ? ::pread(file.get(), piece.data.data(), piece.data.size(),
                       static_cast<off_t>(next.offset))
             : -1;
    if (size < 0) {
      sent = core::guest::fail_on(from.native());
    } else {
      piece.data.resize(static_cast<std::size_t>(size));
      next.offset += piece.data.size();
      next.is_last = piece.is_last = piece.data.size() < core::largest_piece;
      sent = call_and_wait(chain, std::move(piece)).map([](const auto&) {});
    }
    if (!sent) {
      drop_draft(*chain.port, std::move(next));
      return sent;
    }
  }
  return {};
}

core::result<void> fetch_file(core::call_chain& chain,
                              const calls::copy_out& call) {
  const auto& [from, to, max_bytes] = call;
  // The link may be one that an earlier copy took from the sandbox.
  if (std::error_code ignored; is_symlink(to, ignored))
    remove(to, ignored);
  core::use_path next{.does = path_action::write,
                      .path = to,
                      .draft = core::unique_number(),
                      .is_last = false};
  for (std::uint64_t inode = 0; !next.is_last;) {
    const auto stored =
        one_file_in(call_and_wait(chain, core::use_path{path_action::read, from,
                                                        "", next.offset}))
            .and_then([&](core::path_report piece) -> core::sandbox_reply {
              const auto& facts = piece.entries.front();
              if (std::exchange(inode, facts.inode) != facts.inode &&
                  next.offset > 0)
                return replaced_meanwhile(call.from);
              if (auto fits =
                      check_size(piece, next.offset, call.from, call.max_bytes);
                  !fits)
                return core::fail(fits.error());
              next.mode = facts.mode;
              next.data = std::move(piece.data);
              next.is_last = next.data.size() < core::largest_piece;
              return core::guest::perform_on(next.path, next);
            });
    if (!stored) {
      next.does = path_action::drop_draft;
      std::ignore = core::guest::perform_on(next.path, next);
      return core::fail(stored.error());
    }
    next.offset += next.data.size();
  }
  return {};
}

core::sandbox_tree folder_in_sandbox(core::call_chain& chain,
                                     std::string path) {
  return core::sandbox_tree{[&chain](core::sandbox_call call) {
                              return call_and_wait(chain, std::move(call));
                            },
                            false, std::move(path)};
}

core::result<void> copy_folder(core::tree& from, core::tree& to,
                               const std::atomic<bool>& stop,
                               std::optional<std::uint64_t> most = {}) {
  return from.list("").and_then([&](core::manifest all) -> core::result<void> {
    // No listing has these, but a sandbox might send them.
    std::erase_if(all, [](const auto& each) {
      return each.is == core::entry_kind::deleted ||
             each.is == core::entry_kind::moved;
    });
    for (auto room = most.value_or(0); const auto& each : all) {
      if (most && each.size > room)
        return over_the_limit("the folder", *most);
      room -= each.size;
    }
    return copy_staged(all, to, std::to_string(core::unique_number()),
                       core::after_failure::whole_files,
                       [&](core::tree& drafts) {
                         return copy_entries(all, from, drafts, stop);
                       });
  });
}

} // namespace

void perform(const operation& on, calls::read_file call) {
  read_on(on,
          std::make_shared<file_being_read>(file_being_read{std::move(call)}));
}

void perform(const operation& on, calls::write_file call) {
  core::use_path first{.does = path_action::write,
                       .path = std::move(call.path),
                       .user = std::move(call.user),
                       .draft = core::unique_number()};
  if (call.content.size() > core::largest_piece)
    return write_on(
        on, std::move(first),
        std::make_shared<const std::string>(std::move(call.content)));
  first.data = std::move(call.content);
  on.chain->call(std::move(first), on.finisher());
}

void perform(const operation& on, calls::stat call) {
  auto name = call.path.substr(0, call.path.find_last_not_of('/') + 1);
  name.erase(0, name.rfind('/') + 1);
  on.chain->call(core::use_path{path_action::describe, std::move(call.path)},
                 [finish = on.finish, name](core::sandbox_reply reply) {
                   finish(one_file_in(std::move(reply)).map([&](auto report) {
                     report.entries.front().name = name;
                     return calls::any_answer{
                         as_file_info(std::move(report.entries.front()))};
                   }));
                 });
}

void perform(const operation& on, calls::list call) {
  on.chain->call(core::use_path{path_action::list, std::move(call.path)},
                 [finish = on.finish](core::sandbox_reply reply) {
                   if (!reply)
                     return finish(core::fail(std::move(reply.error())));
                   std::vector<file_info> all;
                   for (auto& each :
                        std::get<core::path_report>(*reply).entries)
                     all.push_back(as_file_info(std::move(each)));
                   finish(std::move(all));
                 });
}

void perform(const operation& on, calls::make_folder call) {
  on.chain->call(core::use_path{path_action::make_folder, std::move(call.path)},
                 on.finisher());
}

void perform(const operation& on, calls::remove call) {
  on.chain->call(core::use_path{path_action::remove, std::move(call.path)},
                 on.finisher());
}

void perform(const operation& on, calls::copy_in call) {
  const auto copy = [chain = on.chain,
                     call = std::move(call)]() -> core::result<void> {
    struct stat facts {};
    if (::stat(call.from.c_str(), &facts) != 0)
      return core::guest::fail_on(call.from.native());
    if (!S_ISDIR(facts.st_mode))
      return send_file(*chain, call.from, call.to, facts);
    core::folder_tree source{call.from};
    // The drafts must still be cleared after a cancel.
    core::call_chain uncancelled{chain->port};
    auto target = folder_in_sandbox(uncancelled, call.to);
    return call_and_wait(*chain,
                         core::use_path{path_action::make_folder, call.to})
        .and_then([&](const auto&) {
          return copy_folder(source, target, chain->is_cancelled);
        });
  };
  on_the_pool(on, copy, on.finisher());
}

void perform(const operation& on, calls::copy_out call) {
  const auto copy = [chain = on.chain,
                     call = std::move(call)]() -> core::result<void> {
    const auto found = one_file_in(call_and_wait(
        *chain, core::use_path{path_action::describe, call.from}));
    if (!found)
      return core::fail(found.error());
    if (!S_ISDIR(found->entries.front().mode))
      return fetch_file(*chain, call);
    auto source = folder_in_sandbox(*chain, call.from);
    core::folder_tree target{call.to};
    return core::guest::perform_on(call.to, {path_action::make_folder, call.to})
        .and_then([&](const auto&) {
          return copy_folder(source, target, chain->is_cancelled,
                             call.max_bytes);
        });
  };
  on_the_pool(on, copy, on.finisher());
}

} // namespace troupe
