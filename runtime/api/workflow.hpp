#pragma once

#include <mutex>

#include "config/load.hpp"
#include "runtime/api/private_access.hpp"

namespace troupe {

/// All that a workflow is made from, whatever the default model.
struct workflow_source {
  core::config::load_options loading;
  core::diagnostics problems; ///< Of lowering.
  std::string file;
  std::string name;
  core::config::node_ptr overrides; ///< Null unless it was loaded from a file.
};

struct workflow::parts {
  /// `files` gains whatever is read.
  parts(std::shared_ptr<const workflow_source> from,
        std::shared_ptr<core::config::frozen_files> files,
        const core::environment& host);

  /// Itself, unless `host` has another default model than it was made with.
  static std::shared_ptr<const parts> under(const workflow& work,
                                            const core::environment& host);

  std::shared_ptr<const workflow_source> source;
  std::shared_ptr<const core::flow> flow; ///< Null if any problem is an error.
  core::diagnostics problems;

private:
  std::string default_model_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const parts> remade_; ///< The last that `under` made.
};

/// Every error among the problems, one a line.
std::string errors_in(const core::diagnostics& problems);

} // namespace troupe
