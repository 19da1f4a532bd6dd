#pragma once

#include <cstdlib>
#include <filesystem>

#include "providers/guest/folder.hpp"

namespace troupe::core::cli {

/// A new private folder, which the destructor deletes with all its contents.
class probe_folder {
public:
  explicit probe_folder(const std::filesystem::path& parent) {
    if (std::string name = parent / "troupe-doctor-XXXXXX";
        ::mkdtemp(name.data()) != nullptr)
      path = name;
    else
      problem = reason();
  }
  probe_folder(const probe_folder&) = delete;
  probe_folder& operator=(const probe_folder&) = delete;
  ~probe_folder() {
    if (!path.empty())
      guest::remove_tree(AT_FDCWD, path);
  }

  std::filesystem::path path; ///< Empty if the folder could not be made.
  std::string problem;
};

} // namespace troupe::core::cli
