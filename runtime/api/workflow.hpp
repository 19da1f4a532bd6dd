#pragma once

#include <mutex>

#include "config/load.hpp"
#include "runtime/api/private_access.hpp"

namespace troupe {

/// What a workflow is loaded from. It does not depend on the default model.
struct workflow_source {
  core::config::load_options loading;
  core::diagnostics problems; ///< What the lowering found.
  std::string file;
  std::string name;
  core::config::node_ptr overrides; ///< Null unless it was loaded from a file.
};

struct workflow::parts {
  /// `files` gains whatever is read.
  parts(std::shared_ptr<const workflow_source> from,
        std::shared_ptr<core::config::frozen_files> files,
        const core::environment& host);

  /// The workflow's own parts, unless `host` has another default model than
  /// they were loaded with. Then it is loaded again.
  static std::shared_ptr<const parts> for_host(const workflow& work,
                                               const core::environment& host);

  std::shared_ptr<const workflow_source> source;
  std::shared_ptr<const core::flow> flow; ///< Null if any problem is an error.
  core::diagnostics problems;

private:
  std::string default_model_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const parts> reloaded_; ///< Caches `for_host`.
};

/// Every error among the problems, one a line.
std::string errors_in(const core::diagnostics& problems);

} // namespace troupe
