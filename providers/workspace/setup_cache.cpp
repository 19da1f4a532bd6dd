#include "providers/workspace/setup_cache.hpp"

#include <thread>

#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "messages/values/value.hpp"
#include "providers/guest/folder.hpp"
#include "providers/guest/glob.hpp"
#include "providers/io/host_files.hpp"
#include "providers/io/program.hpp"
#include "providers/state/runs.hpp"
#include "providers/workspace/branch_folders.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view cache_format_name = "troupe-cache";

/// git writes its index anew whenever it only looks at the files.
constexpr std::string_view git_index = ".git/index";

/// The end of a copy that keeps only a digest of each file.
class digesting_tree final : public tree {
public:
  result<manifest> list(const std::string&) override { return {}; }
  result<void> read(std::vector<chunk>&) override { return {}; }
  result<void> write(const std::vector<chunk>& chunks) override {
    for (const auto& [of, offset, length, data, failure] : chunks) {
      if (offset == 0)
        hasher_ = content_hasher{}.add(of.mode).add(of.target);
      hasher_.add_bytes(data);
      if (of.is != entry_kind::folder && offset + length >= of.size)
        digests.emplace(of.path, hasher_.finish());
    }
    return {};
  }

  file_digests digests;

private:
  content_hasher hasher_;
};

fs::path lock_of(const fs::path& entry) {
  return entry.native() + ".lock";
}

/// Fails as `transient` while another process holds the entry.
result<descriptor> lock_entry(const fs::path& entry, int how) {
  make_private_folders(entry.parent_path());
  descriptor file{
      ::open(lock_of(entry).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
  if (!file)
    return guest::fail_on(lock_of(entry).native());
  if (::flock(file.get(), how | LOCK_NB) != 0)
    return fail(reason(),
                errno == EWOULDBLOCK ? fault::transient : fault::refused);
  if (is_deleted(file))
    return fail("it has just been pruned", fault::transient);
  return file;
}

value about_entry(const fs::path& entry) {
  return parse_json(read_bytes(entry / "about", 1U << 20U).value_or(""))
      .value_or(value{});
}

std::optional<cache_facts> facts_in(const value& about) {
  if (text_field(about, "format") != cache_format_name)
    return std::nullopt;
  cache_facts facts{std::string{text_field(about, "description")},
                    std::string{text_field(about, "image")}};
  for (const auto& word : field(about, "remove"))
    facts.remove.push_back(to_text(word));
  for (const auto& variable : field(about, "environment").items())
    facts.engine_variables[variable.key()] = to_text(variable.value());
  return facts;
}

/// Digests the seeded files that an entry's changes would replace or delete.
std::string digest_of_replaced(const fs::path& entry,
                               const file_digests& seeded) {
  content_hasher all;
  for (const auto& change : changes_in(entry).value_or(manifest{}))
    if (const auto found = seeded.find(change.path);
        found != seeded.end() && change.path != git_index)
      all.add(found->first).add(found->second);
  return in_hex(all.finish());
}

bool is_chosen_by(const guest::glob& pattern, const std::string& path) {
  for (auto end = path.find('/'); end != path.npos;
       end = path.find('/', end + 1))
    if (pattern.matches(path.substr(0, end)))
      return true;
  return pattern.matches(path);
}

void add_settings(content_hasher& key, const sandbox_settings& settings) {
  const auto add_all = [&](const std::vector<std::string>& texts) {
    for (const auto& text : texts)
      key.add(text);
    key.add(texts.size());
  };
  for (const auto* list :
       {&settings.apt, &settings.pip, &settings.npm, &settings.setup})
    add_all(*list);
  for (const auto& written : settings.setup)
    if (const auto found = settings.filled_commands.find(written);
        found != settings.filled_commands.end())
      add_all(found->second.arguments);
  for (const auto* pairs : {&settings.env, &settings.files}) {
    for (const auto& [name, content] : *pairs)
      key.add(name).add(content);
    key.add(pairs->size());
  }
  add_all({settings.workdir, settings.user, settings.host, settings.ssh_config,
           settings.named.get<std::string>("shell").value_or(""),
           comma_separated(settings.allowed_hosts),
           !settings.setup_network ? ""
           : settings.setup_network->is_open
               ? "on"
               : ":" + comma_separated(settings.setup_network->hosts),
           !settings.network   ? ""
           : *settings.network ? "on"
                               : "off"});
}

} // namespace

result<file_digests> digest_files(const fs::path& workspace,
                                  const std::atomic<bool>& stop) {
  folder_tree files{workspace};
  digesting_tree all;
  return files.list("")
      .and_then([&](const manifest& entries) {
        return copy_entries(entries, files, all, stop);
      })
      .map([&] { return std::move(all.digests); });
}

result<std::string> cache_key_of(const sandbox_spec& spec,
                                 std::string_view image_id,
                                 const file_digests& seeded) {
  content_hasher key;
  key.add(cache_format_version).add(spec.provider).add(image_id);
  add_settings(key, spec.settings);
  const auto& listed = spec.settings.cache_key;
  for (const auto& written :
       listed.empty() ? std::vector<std::string>{"**"} : listed) {
    const guest::glob pattern{written};
    bool is_matched = listed.empty();
    for (const auto& [path, digest] : seeded)
      if (listed.empty() ? path != git_index : is_chosen_by(pattern, path)) {
        key.add(path).add(digest);
        is_matched = true;
      }
    if (!is_matched)
      return fail(
          fmt::format("no seeded file matches '{}' of cache_key", written));
  }
  return in_hex(key.finish());
}

std::optional<cache_entry> cache_entry::find(const fs::path& state,
                                             const std::string& key,
                                             const image_check& has_image) {
  cache_entry found;
  found.folder = cache_folder(state) / key;
  if (::access((found.folder / "about").c_str(), F_OK) != 0)
    return std::nullopt;
  auto lock = lock_entry(found.folder, LOCK_SH);
  found.facts = facts_in(about_entry(found.folder));
  if (!lock || !found.facts ||
      (!found.facts->image.empty() && !has_image(found.facts->image)))
    return std::nullopt;
  found.lock_ = std::move(*lock);
  ::utimensat(AT_FDCWD, found.folder.c_str(), nullptr, 0);
  return found;
}

result<cache_entry> cache_entry::claim(const fs::path& state, std::string key,
                                       const file_digests& seeded,
                                       const image_check& has_image,
                                       const std::atomic<bool>& stop) {
  while (!stop) {
    const auto folder = cache_folder(state) / key;
    const auto seen = about_entry(folder);
    if (auto found = find(state, key, has_image)) {
      const auto replaced = digest_of_replaced(folder, seeded);
      if (replaced == text_field(about_entry(folder), "replaced"))
        return std::move(*found);
      // Its setup changed files outside `cache_key`, and those differ now.
      key = in_hex(content_hasher{}.add(key).add(replaced).finish());
    } else if (auto lock = lock_entry(folder, LOCK_EX)) {
      if (about_entry(folder) != seen)
        continue; // Another run has just built it.
      cache_entry empty;
      empty.folder = folder;
      empty.lock_ = std::move(*lock);
      guest::remove_tree(AT_FDCWD, folder);
      return make_workspace(folder / "changes").map([&] {
        return std::move(empty);
      });
    } else if (lock.error().kind == fault::transient) {
      std::this_thread::sleep_for(std::chrono::milliseconds{50});
    } else {
      return fail(lock.error());
    }
  }
  return fail("cancelled", fault::cancelled);
}

result<void> cache_entry::keep_changes(tree& workspace, const manifest& before,
                                       const std::atomic<bool>& stop) const {
  const auto after = workspace.list("");
  if (!after)
    return fail(after.error());
  manifest present;
  manifest deleted;
  for (const auto& entry : changes_between(before, *after))
    (entry.is == entry_kind::deleted ? deleted : present).push_back(entry);
  if (std::ranges::count_if(present, [](const tree_entry& entry) {
        return entry.path.starts_with(".git/");
      }) == 1)
    std::erase_if(present,
                  [](const auto& entry) { return entry.path == git_index; });
  folder_tree changes{folder / "changes"};
  return copy_entries(present, workspace, changes, stop).and_then([&] {
    return write_deleted(folder, deleted);
  });
}

result<void> cache_entry::publish(cache_facts given,
                                  const file_digests& seeded) {
  return replace_file(folder / "about",
                      to_json({{"format", cache_format_name},
                               {"v", cache_format_version},
                               {"description", given.description},
                               {"replaced", digest_of_replaced(folder, seeded)},
                               {"image", given.image},
                               {"remove", given.remove},
                               {"environment", given.engine_variables}}))
      .map([&] { facts = std::move(given); });
}

void cache_entry::abandon() const {
  guest::remove_tree(AT_FDCWD, folder);
  ::unlink(lock_of(folder).c_str());
}

std::vector<stored_cache_entry> list_cache(const fs::path& state) {
  std::vector<stored_cache_entry> all;
  std::error_code ignored;
  for (const auto& each :
       fs::directory_iterator{cache_folder(state), ignored}) {
    const auto about = about_entry(each.path());
    // The lock shows that the folder is troupe's own.
    if (struct stat facts{}; ::lstat(each.path().c_str(), &facts) == 0 &&
                             fs::exists(lock_of(each.path()), ignored) &&
                             count_field(about, "v") <= cache_format_version)
      all.push_back({each.path(), facts_in(about), facts.st_mtime});
  }
  std::ranges::sort(all, std::greater{}, &stored_cache_entry::last_used);
  return all;
}

result<bool> prune_cache_entry(const stored_cache_entry& entry,
                               const environment& host) {
  const auto lock = lock_entry(entry.folder, LOCK_EX);
  // An entry that was being built when it was listed may be whole by now.
  if (!lock || (!entry.facts && facts_in(about_entry(entry.folder))))
    return false;
  if (entry.facts && !entry.facts->remove.empty())
    if (const auto removed = io::run_to_its_end(
            entry.facts->remove, host.with(entry.facts->engine_variables));
        !removed)
      return fail(fmt::format("cannot remove the cached image {}: {}",
                              entry.facts->image, removed.error().message));
  ::unlink((entry.folder / "about").c_str());
  guest::remove_tree(AT_FDCWD, entry.folder);
  ::unlink(lock_of(entry.folder).c_str());
  return true;
}

} // namespace troupe::core
