#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "messages/values/sandbox_calls.hpp"

namespace troupe::core {

inline constexpr std::string_view default_image = "python:3.12-slim";

/// Which tools an agent gets.
enum class tool_mode : std::uint8_t {
  sandbox,   ///< Not those of the user's own that touch the host.
  local_dev, ///< All.
  off,       ///< Only the user's own.
};

using text_pairs = std::vector<std::pair<std::string, std::string>>;

/// Where a pod goes. What is empty is left to `kubectl` and the cluster.
struct pod_settings {
  std::string context;
  std::string space; ///< Its namespace.
  std::string runtime_class;
  text_pairs node_selector;
  text_pairs resources; ///< Beside `cpu` and `memory_mb`.
  std::optional<std::chrono::milliseconds> deadline;
  std::optional<std::chrono::milliseconds> schedule_timeout;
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
  /// How long it lives on when its owner has stopped giving signs of life.
  std::chrono::milliseconds ttl = std::chrono::hours{1};
  std::optional<tool_mode> mode;
  /// Whether a model's commands and writes wait for a yes. By default, only in
  /// place.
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

  std::string address; ///< Of a `troupe serve`, as `HOST:PORT`.
  std::filesystem::path certificates;

  /// The guest holds a few copies of a payload, under the sandbox's own cap.
  std::size_t payload_limit() const {
    return std::min<std::size_t>(largest_payload,
                                 memory_mb.value_or(1024) * 1024 * 1024 / 8);
  }
};

/// What became of the sandbox that a resumed run had before.
enum class earlier_sandbox : std::uint8_t {
  none,      ///< It was never ready.
  saved,     ///< The host has all of its changes.
  abandoned, ///< It may have had changes that it never handed back.
};

/// What a branch's private workspace starts as.
struct branch_origin {
  std::filesystem::path base;
  /// Calls back, on any thread, once `base` holds the shared workspace.
  std::function<void(std::function<void(result<void>)>)> when_copied;
};

/// Everything that a provider needs to make one sandbox.
struct sandbox_spec {
  std::string name; ///< Unique, and safe as the name of a container.
  std::filesystem::path folder;    ///< On the host, for this sandbox alone.
  std::filesystem::path artifacts; ///< Where files that leave it land.
  sandbox_settings settings;
  std::string run;
  std::string provider;
  std::filesystem::path leases; ///< The folder for its lease; none if empty.
  /// Its run may be resumed, so even an unchanged workspace must stay.
  bool resumable = false;
  bool disposable = false; ///< Its workspace goes with it, changed or not.
  earlier_sandbox earlier = earlier_sandbox::none;
  /// The resumed run made no call: only the earlier workspace is to be
  /// collected from.
  bool only_to_collect = false;
  bool may_fork = false; ///< The sandbox may get a `fork_workspace`.
  /// Of a branch. Its changes are left in `folder`, which is its `kept_files`.
  std::optional<branch_origin> origin;
};

struct sandbox_progress {
  std::string line;
};

struct sandbox_ready {
  std::string description;
};

struct calls_answered {
  std::vector<std::pair<request_id, sandbox_reply>> replies;
};

/// Provisioning failed, or the sandbox died. No more calls will be answered.
struct sandbox_failed {
  std::string why;
};

/// Someone outside the run has asked for it to be released.
struct sandbox_stop_requested {};

/// The last news of a sandbox.
struct sandbox_released {
  /// Set if it may still exist: its name, and the command that reclaims it.
  std::optional<std::string> unconfirmed;
  /// Where the files are that it left in its workspace, if there are any.
  std::optional<std::filesystem::path> kept_files;
  /// Why its files could not all be brought back or collected. It fails the
  /// run.
  std::optional<std::string> failure;
  std::vector<std::string> warnings;
  /// Some of its changes did not reach the host.
  bool changes_lost = false;
  /// The folder of a workspace that is kept only because it is `resumable`.
  std::optional<std::filesystem::path> unchanged;
  std::optional<std::filesystem::path> artifacts; ///< If any file landed there.
};

using sandbox_update =
    std::variant<sandbox_progress, sandbox_ready, calls_answered,
                 sandbox_failed, sandbox_stop_requested, sandbox_released>;

} // namespace troupe::core
