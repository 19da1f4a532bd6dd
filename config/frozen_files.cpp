#include "config/frozen_files.hpp"

namespace troupe::core::config {

namespace fs = std::filesystem;

node_ptr frozen_files::read(const fs::path& file, const location& named_at,
                            diagnostics& problems) {
  if (const auto known = files_.find(file); known != files_.end())
    return known->second;
  if (is_thawed_) {
    problems.push_back(
        {named_at, "the run has kept no copy of " + file.string()});
    return nullptr;
  }
  auto root = read_yaml(file, named_at, problems);
  if (root)
    files_[file] = root;
  return root;
}

bool frozen_files::has(const fs::path& file) const {
  std::error_code ignored;
  return files_.contains(file) ||
         (!is_thawed_ && fs::is_regular_file(file, ignored));
}

std::optional<fs::path> frozen_files::find(const fs::path& path,
                                           bool wants_a_folder) {
  if (const auto known = real_paths_.find(path);
      is_thawed_ && known != real_paths_.end())
    return known->second;
  std::error_code failure;
  auto found = fs::canonical(path, failure);
  if (failure || is_directory(found, failure) != wants_a_folder)
    return std::nullopt;
  real_paths_[path] = found;
  return found;
}

} // namespace troupe::core::config
