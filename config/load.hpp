#pragma once

// The loader's entry points: YAML goes in, and a flow or diagnostics come out.

#include <filesystem>

#include "config/frozen_files.hpp"
#include "flows/flow.hpp"
#include "messages/interfaces/catalogue.hpp"
#include "providers/io/environment.hpp"

namespace troupe::core::config {

/// The model to use when nothing names one and no vendor is configured.
std::string last_resort_model();

/// The values that a workflow gets for the keys that it leaves out.
struct defaults {
  model_choice llm{.name = last_resort_model()};
  location llm_where;
  placement_request run_on;
  reference loops_run_on;
  bound_tools tools;
  std::size_t max_model_calls = 64;
};

/// The sources of the defaults, as the environment names them.
struct default_sources {
  std::filesystem::path file; ///< The user's config.yaml, which may not exist.
  std::string model;          ///< `MODEL_NAME`, which beats the file.
  std::string last_resort;    ///< The model of a vendor whose key is set.
};

default_sources find_defaults(const environment& host);

defaults load_defaults(const default_sources& from, const catalogue& names,
                       frozen_files& files, diagnostics& problems);

/// Returns the folder in which runs keep their files: `$TROUPE_HOME`, or else a
/// folder under `$XDG_STATE_HOME`.
std::filesystem::path state_directory(const environment& host);

struct load_options {
  core::catalogue catalogue;
  std::filesystem::path launch_directory;
  defaults fallback;
  /// If `files` is null, each load makes its own.
  std::shared_ptr<frozen_files> files;
  // The command line's options, which beat the file.
  std::optional<std::string> run_on;
  std::optional<std::string> image;
  std::optional<std::string> model;
  std::optional<model_choice> whole_model; ///< A model with its settings.
  std::optional<std::string> project;      ///< The folder of `-C`.
  std::vector<std::string> collect;        ///< Added to the file's patterns.
  bool skip_unsupported = false;
  bool needs_no_steps = false; ///< The file is read only for its sandbox.
};

/// The lowering attaches this marker to a step's `sequence`, so that the step's
/// `steps` run in order.
struct in_sequence {};

/// Binds a mapping's `tools` for any file to name, and makes its `llm` the
/// model of every agent.
void apply_overrides(load_options& options, const node& written,
                     diagnostics& problems);

struct loaded {
  std::shared_ptr<const core::flow> flow; ///< Null if any problem is an error.
  diagnostics problems; ///< Every problem, in the order of the file.
};

/// Reads and checks a workflow and all that it includes. Starts nothing.
loaded load_flow(const std::filesystem::path& file,
                 const load_options& options);

} // namespace troupe::core::config
