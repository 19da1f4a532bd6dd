#pragma once

#include <filesystem>

#include "config/frozen_files.hpp"
#include "flows/flow.hpp"
#include "messages/interfaces/catalogue.hpp"
#include "providers/io/environment.hpp"

namespace troupe::core::config {

/// What a file gets for the things that it does not say.
struct defaults {
  model_choice llm{.name = "gpt-4o-mini"};
  location llm_where;
  placement_request run_on;
  reference loops_run_on;
  bound_tools tools;
  std::size_t max_model_calls = 64;
};

/// What the environment has to say of the defaults.
struct default_sources {
  std::filesystem::path file; ///< The user's `config.yaml`, there or not.
  std::string model;          ///< From `MODEL_NAME`. It beats the file.
  std::string last_resort;    ///< The model of a vendor whose key is set.
};

default_sources find_defaults(const environment& host);

defaults load_defaults(const default_sources& from, const catalogue& names,
                       frozen_files& files, diagnostics& problems);

/// Where runs keep their files: `$TROUPE_HOME`, else under `$XDG_STATE_HOME`.
std::filesystem::path state_directory(const environment& host);

struct load_options {
  core::catalogue catalogue;
  std::filesystem::path launch_directory;
  defaults fallback;
  /// If null, each load has its own.
  std::shared_ptr<frozen_files> files;
  // These beat the file.
  std::optional<std::string> run_on;
  std::optional<std::string> image;
  std::optional<std::string> model;
  std::optional<model_choice> whole_model; ///< The same, with its settings.
  std::optional<std::string> project;      ///< To work in, in place.
  std::vector<std::string> collect;        ///< As well as the file's.
  bool skip_unsupported = false;
  bool needs_no_steps = false; ///< The file is read only for its sandbox.
};

/// What C++ attaches to a step's `sequence`, to have its `steps` run in order.
struct in_sequence {};

/// Binds a mapping's `tools` for any file to name, and makes its `llm` the
/// model of every agent.
void apply_overrides(load_options& options, const node& written,
                     diagnostics& problems);

struct loaded {
  std::shared_ptr<const core::flow> flow; ///< Null if any problem is an error.
  diagnostics problems; ///< All of them, in the order of the file.
};

/// Reads and checks a workflow and all that it includes. Starts nothing.
loaded load_flow(const std::filesystem::path& file,
                 const load_options& options);

} // namespace troupe::core::config
