#pragma once

#include <stop_token>

#include "messages/values/sandbox.hpp"
#include "messages/values/workspace_prefix.hpp"
#include "providers/guest/watchdog_config.hpp"
#include "providers/io/environment.hpp"
#include "providers/io/guest_image.hpp"
#include "providers/sandboxes/container_engine.hpp"
#include "providers/sandboxes/examined_images.hpp"

namespace troupe::core {

/// A launcher may print lines that start so, before its guest greets.
inline constexpr std::string_view image_id_line = "troupe-image-id: ";
inline constexpr std::string_view warning_line = "troupe-warning: ";

/// All that differs between providers that carry a guest.
struct launch_plan {
  std::string description; ///< Shown once the sandbox is ready.
  wire::watchdog_config watchdog_config;
  /// The variables of the watchdog, and so of what it starts.
  core::environment::variables environment;
  /// The variables that point `watchdog_config.remove` at the right engine.
  environment::variables engine_variables;
  /// A folder to create first, and to keep afterwards unless it is empty.
  std::optional<std::filesystem::path> new_workspace;
  bool keeps_an_empty_workspace = false;
  /// Where to write `program` before the launch.
  std::optional<std::filesystem::path> guest_copy;
  std::string_view program = guest_image();
  bool sends_the_guest =
      false; ///< The far end reads the guest's executable from the stream.
  bool over_a_network = false; ///< The guest exits unless it is pinged.
  /// Set if the sandbox reaches hosts through troupe's proxy: the variables
  /// that name the host's own.
  std::optional<core::environment> proxy_host;
  /// Set if a daemon of this machine relays the guest's standard streams: a
  /// folder to make, for a socket that goes around it.
  std::optional<std::filesystem::path> link_folder;
  /// Picks out the lines that a slow start prints for a person to watch.
  std::function<bool(std::string_view)> is_progress;
  /// Turns what a failed start printed into one sentence, or into nothing.
  std::function<std::string(std::string_view)> explain;
  /// Looks for something to warn of, once the sandbox is ready and beside its
  /// work. The function blocks, and returns empty text if all is well.
  std::function<std::string()> find_warning;
};

/// Where a container or a pod has its workspace.
inline std::string workspace_in_image(const sandbox_settings& settings) {
  if (settings.workdir.empty())
    return std::string{workspace_prefix};
  return (std::filesystem::path{settings.workdir} / "")
      .lexically_normal()
      .parent_path();
}

/// Says that the workspace hides what the image has at /workspace.
std::string warning_of_covered_files(std::string_view image);

/// Whether the user lets `local` and `sandlock` use namespaces.
bool tries_namespaces(const environment& host);

launch_plan plan_local(const sandbox_spec& spec, const environment& host);
launch_plan plan_inplace(const sandbox_spec& spec, const environment& host);
launch_plan plan_sandlock(const sandbox_spec& spec, const environment& host);
launch_plan plan_ssh(const sandbox_spec& spec, const environment& host);
launch_plan plan_remote(const sandbox_spec& spec, const environment& host);

/// Planning a pod blocks, to ask `kubectl` for its context.
launch_plan plan_kubernetes(const sandbox_spec& spec, const environment& host);

/// The `kubectl` command with its context and namespace written out. If the
/// user switched either later, a deletion would succeed and delete nothing. The
/// function blocks.
std::vector<std::string> kubectl_for(const pod_settings& pod,
                                     const environment& host,
                                     const std::stop_token& stop = {});

launch_plan plan_container(const container_engine& found,
                           const sandbox_spec& spec, const environment& host,
                           const std::shared_ptr<examined_images>& examined);

/// Says what to mend, if `printed` shows that the engine is missing, forbidden
/// or down. Otherwise returns empty text.
std::string explain_engine(const std::string& engine, std::string_view printed);

bool tells_of_a_missing_image(std::string_view printed);

/// A line of shell that exits, saying why, unless the guest can run on that
/// machine.
std::string platform_check_script();

std::filesystem::path temporary_folder(const environment& host);

} // namespace troupe::core
