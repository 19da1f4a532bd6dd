#pragma once

// What describes a sandbox, and what its provider reports about it.

#include <chrono>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "messages/values/host_list.hpp"
#include "messages/values/named_settings.hpp"
#include "messages/values/sandbox_calls.hpp"
#include "messages/values/snapshot.hpp"

namespace troupe::core {

inline constexpr std::string_view default_image = "python:3.12-slim";

/// Which tools an agent gets.
enum class tool_mode : std::uint8_t {
  sandbox,   ///< All but the user's own that touch the host.
  local_dev, ///< Every tool.
  off,       ///< Only the user's own tools.
};

using text_pairs = std::vector<std::pair<std::string, std::string>>;

/// Where a pod goes. An empty field is left to `kubectl` and the cluster.
struct pod_settings {
  std::string context;
  std::string space; ///< The pod's namespace.
};

/// The `sandbox:` mapping of a workflow.
struct sandbox_settings {
  std::optional<std::string> image;
  std::optional<double> cpu;
  std::optional<std::uint64_t> memory_mb;
  /// In a flow, values may hold `${NAME}`. A provider gets them filled in.
  std::vector<std::pair<std::string, std::string>> env;
  std::chrono::milliseconds timeout = std::chrono::seconds{120};
  std::size_t concurrency = 64;
  /// How long the sandbox lives on after its owner has gone silent.
  std::chrono::milliseconds ttl = std::chrono::hours{1};
  std::optional<tool_mode> mode;
  /// Whether a model's commands and writes wait for approval. By default they
  /// do so only in place.
  std::optional<bool> needs_approval;
  std::optional<bool> network;
  std::optional<bool> pull;
  /// Whether commands that name paths outside the workspace are refused.
  std::optional<bool> guards_paths;
  std::optional<std::vector<std::string>> tools;

  std::filesystem::path seed_from;
  std::vector<std::pair<std::string, std::string>> files;
  std::vector<std::string> apt;
  std::vector<std::string> pip;
  std::vector<std::string> npm;
  std::vector<std::string> setup;
  std::vector<std::string> collect;
  std::filesystem::path project;

  std::string host;
  std::filesystem::path ssh_config;
  std::string workdir;

  pod_settings pod;

  std::string address; ///< The `HOST:PORT` of a `troupe serve`.
  std::filesystem::path certificates;

  std::string user;
  std::vector<std::string> start;
  fork_choice fork = fork_choice::automatic;
  bool cache = false;
  std::vector<std::string> cache_key;
  text_pairs secrets; ///< More variables, filled in as those of `env` are.
  /// If `network` is a list, these are its entries, and `network` is false.
  std::vector<host_rule> allowed_hosts;
  std::optional<network_policy> setup_network;
  named_settings named; ///< The keys that have no member above.

  // Filling in `{{name}}` sets these two.
  /// The commands of `setup` and `start` that hold values, by their texts.
  std::map<std::string, run_command> filled_commands;
  /// If any are listed, `seed_from` must lie within one of these folders.
  std::vector<std::filesystem::path> seed_bounds;

  /// Whether `workdir` is a folder of another machine, which outlives the
  /// sandbox.
  bool keeps_its_workdir() const { return !workdir.empty() && !host.empty(); }
  /// Whether `workdir` is a folder of the image.
  bool works_in_its_image() const { return !workdir.empty() && host.empty(); }
  /// Whether any host can be reached, at any time, through the host's proxy.
  bool needs_a_proxy() const {
    return !allowed_hosts.empty() ||
           (setup_network &&
            (setup_network->is_open || !setup_network->hosts.empty()));
  }
  bool has_setup() const {
    return !(setup.empty() && apt.empty() && pip.empty() && npm.empty());
  }

  /// The largest payload for this sandbox. The guest holds a few copies of a
  /// payload, and those count against the sandbox's memory cap.
  std::size_t payload_limit() const {
    return std::min<std::size_t>(largest_payload,
                                 memory_mb.value_or(1024) * 1024 * 1024 / 8);
  }
};

/// The settings of a sandbox that starts from a snapshot of this one.
inline sandbox_settings for_a_branch(sandbox_settings settings,
                                     bool is_in_place) {
  settings.collect.clear();
  settings.cache = false;
  // The setup commands have already run on that machine, and they expect a
  // folder that was not seeded.
  if (is_in_place || settings.keeps_its_workdir())
    settings.setup.clear();
  if (is_in_place)
    settings.project.clear();
  if (settings.keeps_its_workdir())
    settings.workdir.clear();
  return settings;
}

/// What became of the sandbox that a resumed run had before.
enum class earlier_sandbox : std::uint8_t {
  none,      ///< The sandbox was never ready.
  saved,     ///< The host has all of the sandbox's changes.
  abandoned, ///< Some changes may never have reached the host.
};

/// A workspace that is mounted as an overlay on a snapshot's base.
struct overlay_request {
  std::filesystem::path snapshot;
  fork_method method = fork_method::overlay;
  bool has_scratch = false; ///< The temporary folder is an overlay too.
};

class line_codec;

/// Everything that a provider needs to make one sandbox.
struct sandbox_spec {
  std::string name;             ///< A unique name that is safe for a container.
  std::filesystem::path folder; ///< This sandbox's own host folder.
  std::filesystem::path artifacts; ///< Where copied-out files land.
  sandbox_settings settings;
  std::string run;
  std::string provider;
  /// The folder for the sandbox's lease. If empty, no lease is taken.
  std::filesystem::path leases;
  /// The run may be resumed, so even an unchanged workspace must stay.
  bool resumable = false;
  /// The workspace is deleted with the sandbox, changed or not.
  bool disposable = false;
  earlier_sandbox earlier = earlier_sandbox::none;
  /// The resumed run made no call, so the sandbox only has to collect from the
  /// earlier workspace.
  bool only_to_collect = false;
  bool may_fork = false; ///< The sandbox may get a `fork_workspace`.
  /// Set for a branch's sandbox, whose changes are left in `folder`. That
  /// folder is then reported as `kept_files`.
  std::optional<branch_origin> origin;
  /// Knows the secrets that no cache may hold. It may be null.
  std::shared_ptr<const line_codec> codec;
  /// Set if the workspace is to be saved to the host as the run goes: the
  /// `call_sent` lines that the journal has for this sandbox already.
  std::optional<std::uint64_t> calls_before;
  /// For an application's fork, the `folder` of the first sandbox of its line.
  std::filesystem::path ancestor_folder;
  /// If set, the `earlier` workspace is this one, which must be copied first.
  std::filesystem::path copied_workspace;

  // `workspace_sync` sets these for the provider that it wraps.
  std::optional<overlay_request> overlay;
  /// The workspace is left unmounted, so that the image's files can be read.
  bool only_reads_the_image = false;
  /// The image is the one that the user named, and nobody has looked at it.
  bool examines_the_image = true;
};

struct sandbox_progress {
  std::string line;
};

struct sandbox_ready {
  std::string description;
  std::string image_id; ///< Set only by a provider that learns it at the start.
};

struct calls_answered {
  std::vector<std::pair<request_id, sandbox_reply>> replies;
};

/// Provisioning failed, or the sandbox died. No more calls will be answered.
struct sandbox_failed {
  std::string why;
};

/// Someone outside the run has asked for the sandbox to be released.
struct sandbox_stop_requested {};

/// The proxy has refused a connection.
struct connection_refused {
  network_address to;
  std::string why;
};

/// A save no longer needs calls to wait.
struct calls_resumed {
  request_id save = 0;
};

/// A sandbox's last update.
struct sandbox_released {
  /// Set if the sandbox may still exist: its name, and the command that
  /// reclaims it.
  std::optional<std::string> unconfirmed;
  /// Where the workspace's files were kept, if there are any.
  std::optional<std::filesystem::path> kept_files;
  /// Why the sandbox's files could not all be copied back or collected. A
  /// failure here fails the run.
  std::optional<std::string> failure;
  std::vector<std::string> warnings;
  /// Some of the sandbox's changes did not reach the host.
  bool changes_lost = false;
  /// The folder of a workspace that is kept only because its run is
  /// `resumable`.
  std::optional<std::filesystem::path> unchanged;
  /// The artifacts folder, if any file landed there.
  std::optional<std::filesystem::path> artifacts;
  /// A branch's workspace was given up for a new one, which was never made.
  bool is_discarded = false;
};

using sandbox_update =
    std::variant<sandbox_progress, sandbox_ready, calls_answered,
                 sandbox_failed, sandbox_stop_requested, sandbox_released,
                 connection_refused, calls_resumed>;

} // namespace troupe::core
