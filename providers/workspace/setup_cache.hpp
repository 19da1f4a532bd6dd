#pragma once

// What `sandbox.cache` keeps across runs, under the state directory. Everything
// here blocks.
//
//   cache/KEY.lock      locked to read the entry, and exclusively to write it
//   cache/KEY/changes/  what `packages` and `setup` did to the seeded files,
//   cache/KEY/deleted   in the form of a closed branch
//   cache/KEY/scratch/  the sandbox's temporary folder
//   cache/KEY/about     JSON that describes the entry, written last

#include <map>

#include "messages/values/content_digest.hpp"
#include "messages/values/sandbox.hpp"
#include "providers/io/environment.hpp"
#include "providers/workspace/tree_copy.hpp"

namespace troupe::core {

inline constexpr std::uint64_t cache_format_version = 1;

inline std::filesystem::path cache_folder(const std::filesystem::path& state) {
  return state / "cache";
}

/// The digests of a workspace's files and links, by their paths.
using file_digests = std::map<std::string, content_digest>;

result<file_digests> digest_files(const std::filesystem::path& workspace,
                                  const std::atomic<bool>& stop);

/// Digests all that could change what `packages` and `setup` do. Fails if a
/// pattern of `cache_key` matches no file.
result<std::string> cache_key_of(const sandbox_spec& spec,
                                 std::string_view image_id,
                                 const file_digests& seeded);

/// What an entry says about itself.
struct cache_facts {
  std::string description;
  std::string image; ///< The engine's image, on a provider that has one.
  /// A command that removes the image, and the variables that it needs.
  std::vector<std::string> remove;
  environment::variables engine_variables;
};

/// An entry that no other run changes while this object exists. It is either
/// whole, or empty and the holder's to build.
class cache_entry {
public:
  using image_check = std::function<bool(const std::string&)>;

  /// Waits while another run is building the entry.
  static result<cache_entry> claim(const std::filesystem::path& state,
                                   std::string key, const file_digests& seeded,
                                   const image_check& has_image,
                                   const std::atomic<bool>& stop);

  /// Returns the entry if it is whole.
  static std::optional<cache_entry> find(const std::filesystem::path& state,
                                         const std::string& key,
                                         const image_check& has_image);

  /// Keeps what has changed in a workspace since `before` was listed.
  result<void> keep_changes(tree& workspace, const manifest& before,
                            const std::atomic<bool>& stop) const;

  /// Makes the entry whole.
  result<void> publish(cache_facts given, const file_digests& seeded);

  /// Deletes an entry that will not be published.
  void abandon() const;

  std::filesystem::path folder;
  std::optional<cache_facts> facts; ///< Set if the entry is whole.

private:
  descriptor lock_;
};

struct stored_cache_entry {
  std::filesystem::path folder;
  std::optional<cache_facts> facts; ///< Empty if the entry is not whole.
  std::time_t last_used = 0;
};

/// Lists the entries, but for those of a newer troupe.
std::vector<stored_cache_entry> list_cache(const std::filesystem::path& state);

/// Deletes an entry and its image. Returns false if a run is using it.
result<bool> prune_cache_entry(const stored_cache_entry& entry,
                               const environment& host);

} // namespace troupe::core
