#pragma once

// The providers, tools and models that a flow may name, and what each provider
// declares about itself. The validator knows providers only through these
// types.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "messages/interfaces/model.hpp"
#include "messages/interfaces/plain_sandbox.hpp"
#include "messages/interfaces/tool_server.hpp"

namespace troupe::core {

/// A fact about a provider that none of its keys implies.
enum class ability : std::uint8_t {
  /// The workspace is the user's `project` folder, not a copy. The first such
  /// provider serves a flow that names no provider.
  works_in_place,
  /// Commands run unconfined on the host, so `-C` takes no isolation away.
  runs_unconfined,
  /// The provider joins the one sandbox of a server, and cannot make another.
  joins_a_server,
  /// An agent's `run_on` may name the provider, to run the agent's loop inside.
  runs_agent_loops,
  /// A branch may be an overlay, where the kernel allows one.
  forks_by_overlay,
  lists_hosts, ///< `network` may be a list.
};

/// A key of `sandbox` that a provider cannot honour with the value given.
struct objection {
  std::string key; ///< A nested key is a path, such as `packages.pip`.
  std::string hint;
};

/// A key of `sandbox` that a provider needs and was not given.
struct missing_setting {
  std::string key;
  std::string what;
  std::string hint;
};

/// A provider's values for the settings that a workflow leaves out.
struct provider_defaults {
  bool network = true;
  bool guards_paths = false; ///< True stands for `command_policy: workdir`.
};

/// What one sandbox provider can do. Each provider declares its traits in its
/// own source file.
struct provider_traits {
  std::string name;
  std::vector<std::string> aliases;
  /// The name picks one of the other providers, so hints leave it out.
  bool stands_for_others = false;
  std::string place;      ///< Ends the sentence "Tools run in ...".
  std::string protection; ///< Says what the provider does and does not isolate.
  /// The keys that the provider honours, of those that config/keys.hpp marks as
  /// `opt_in`. A nested key is a path, such as `packages.apt`.
  std::vector<std::string_view> keys;
  std::vector<ability> abilities;
  provider_defaults defaults;
  std::string stock_image{default_image}; ///< Runs if no `image` is named.
  /// The provider of private workspaces, if this provider cannot make them.
  std::string provider_of_branches;
  /// Finds the values that the provider refuses. May be empty.
  std::function<std::vector<objection>(const sandbox_settings&)> objections;
  /// Finds a setting that the provider needs and lacks. May be empty.
  std::function<std::optional<missing_setting>(const sandbox_settings&)>
      find_missing;

  bool honours(std::string_view key) const;
  bool has(ability wanted) const;
};

/// Returns the keys that every provider of images honours, and then `more`.
std::vector<std::string_view>
image_keys_and(std::initializer_list<std::string_view> more);

/// The service that can host an agent's loop. The service is not a sandbox.
struct loop_service_traits {
  std::string name;    ///< The value of `run_on`, and the prefix of its models.
  std::string vendor;  ///< The vendor's name, as prose spells it.
  std::string product; ///< The vendor's name for the service.
  std::string base_url_variable;
  std::string key_variable;
  /// A model whose name starts with this text needs no vendor prefix.
  std::string model_family;
};

/// The names that a flow may use. Making a catalogue starts nothing.
struct catalogue {
  std::vector<provider_traits> providers;
  loop_service_traits loop_service;
  std::vector<std::shared_ptr<const tool>> tools;
  std::vector<std::string> model_prefixes; ///< As in `openai/gpt-4o`.
  /// Gives the variable that holds a model's key, or "" if it needs no key.
  std::function<std::string(std::string_view)> key_variable_of;
};

/// Each `find_` function returns null if nothing matches.
const provider_traits* find_provider(const catalogue& catalogue,
                                     std::string_view name);
const provider_traits* find_provider(const catalogue& catalogue,
                                     ability wanted);
const tool* find_tool(const catalogue& catalogue, std::string_view name);

/// Returns the names that `run_on` takes, the loop service's among them.
std::vector<std::string> provider_names(const catalogue& catalogue);
std::vector<std::string> providers_honouring(const catalogue& catalogue,
                                             std::string_view key);
std::vector<std::string> tool_names(const catalogue& catalogue);

} // namespace troupe::core
