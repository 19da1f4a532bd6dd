#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "messages/interfaces/model.hpp"
#include "messages/interfaces/plain_sandbox.hpp"
#include "messages/interfaces/tool_server.hpp"

namespace troupe::core {

/// Serves a flow that names no provider.
inline constexpr std::string_view launch_directory_provider = "inplace";

/// A key of `sandbox:` that a provider cannot honour as it is set.
struct objection {
  std::string key;
  std::string hint;
};

/// What one kind of sandbox can do.
struct provider_traits {
  std::string name;
  std::string place;      ///< Ends the sentence "Tools run in ...".
  std::string protection; ///< What it does and does not isolate.
  bool runs_images =
      false; ///< And honours `cpu`, `memory_mb`, `pull` and `apt`.
  bool cuts_network = false;
  bool offline = false;  ///< Its network is off unless it is asked for.
  bool in_place = false; ///< Its workspace is the user's `project` folder.
  bool over_ssh = false;
  bool runs_pods = false;
  bool is_served =
      false; ///< Its sandbox is another program's, and outlives the run.
  bool runs_loops = false;   ///< An agent's `run_on` may name it.
  bool guards_paths = false; ///< Its default `command_policy` is `workdir`.
  std::string stock_image{default_image}; ///< Run if no `image` is named.
  /// Those that the flags above do not imply. May be empty.
  std::function<std::vector<objection>(const sandbox_settings&)> objections;
};

/// The names that a flow may use. Holding it starts nothing.
struct catalogue {
  std::vector<provider_traits> providers;
  std::vector<std::shared_ptr<const tool>> tools;
  std::vector<std::string> model_prefixes; ///< As in `openai/gpt-4o`.
  /// The variable that a model's key is read from; empty if it takes none.
  std::function<std::string(std::string_view)> key_variable_of;
};

/// Null if there is none.
const provider_traits* find_provider(const catalogue& catalogue,
                                     std::string_view name);
const tool* find_tool(const catalogue& catalogue, std::string_view name);

/// The names that `run_on` takes.
std::vector<std::string> provider_names(const catalogue& catalogue);
std::vector<std::string> tool_names(const catalogue& catalogue);

} // namespace troupe::core
