#pragma once

#include "config/load.hpp"
#include "library/insider.hpp"

namespace troupe {

struct workflow::parts {
  std::shared_ptr<const core::flow> whole; ///< Null if any problem is an error.
  core::diagnostics problems;
  std::shared_ptr<const core::catalogue> names;
  std::filesystem::path launch_directory;
};

/// Every error among the problems, one a line.
std::string errors_in(const core::diagnostics& problems);

} // namespace troupe
