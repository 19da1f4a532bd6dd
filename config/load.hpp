#pragma once

#include <filesystem>

#include "flows/flow.hpp"
#include "messages/values/catalogue.hpp"
#include "providers/io/environment.hpp"

namespace troupe::config {

/// What a file gets for the things that it does not say.
struct defaults {
  model_choice llm{.name = "gpt-4o-mini"};
  location llm_where;
  placement run_on;
  std::size_t max_model_calls = 64;
};

/// From the user's `config.yaml`, if there is one, and then from `MODEL_NAME`.
defaults load_defaults(const environment& host, const catalogue& names,
                       diagnostics& problems);

/// Where runs keep their files: `$TROUPE_HOME`, else under `$XDG_STATE_HOME`.
std::filesystem::path state_directory(const environment& host);

struct load_options {
  catalogue names;
  std::filesystem::path launch_directory;
  defaults fallback;
  // These beat the file.
  std::optional<std::string> run_on;
  std::optional<std::string> image;
  std::optional<std::string> model;
  std::optional<std::string> project; ///< To work in, in place.
  std::vector<std::string> collect;   ///< As well as the file's.
  bool skip_unsupported = false;
};

struct loaded {
  std::shared_ptr<const flow> whole; ///< Null if any problem is an error.
  diagnostics problems;              ///< All of them, in the order of the file.
};

/// Reads and checks a workflow and all that it includes. Starts nothing.
loaded load_flow(const std::filesystem::path& file,
                 const load_options& options);

} // namespace troupe::config
