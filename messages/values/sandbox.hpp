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

namespace troupe {

inline constexpr std::string_view default_image = "python:3.12-slim";

/// The `sandbox:` mapping of a workflow.
struct sandbox_settings {
  std::optional<std::string> image;
  std::optional<double> cpu;
  std::optional<std::uint64_t> memory_mb;
  /// In a flow, values may hold `${NAME}`. A provider gets them filled in.
  std::vector<std::pair<std::string, std::string>> env;
  std::chrono::milliseconds timeout = std::chrono::seconds{120};
  std::size_t concurrency = 64;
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

  /// The guest holds a few copies of a payload, under the sandbox's own cap.
  std::size_t payload_limit() const {
    return std::min<std::size_t>(largest_payload,
                                 memory_mb.value_or(1024) * 1024 * 1024 / 8);
  }
};

/// Everything that a provider needs to make one sandbox.
struct sandbox_spec {
  std::string name; ///< Unique, and safe as the name of a container.
  std::filesystem::path folder;    ///< On the host, for this sandbox alone.
  std::filesystem::path artifacts; ///< Where files that leave it land.
  sandbox_settings settings;
};

struct sandbox_progress {
  std::string line;
};

struct sandbox_ready {
  std::string description;
};

struct calls_answered {
  std::vector<std::pair<ticket, sandbox_reply>> replies;
};

/// Provisioning failed, or the sandbox died. No more calls will be answered.
struct sandbox_failed {
  std::string why;
};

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
};

using sandbox_news =
    std::variant<sandbox_progress, sandbox_ready, calls_answered,
                 sandbox_failed, sandbox_released>;

/// One sandbox, from the start of provisioning. No method blocks.
class sandbox_session {
public:
  virtual ~sandbox_session() = default;

  /// Only after `sandbox_ready`. Calls start in the order of submission.
  virtual void submit(ticket id, sandbox_call call) = 0;

  /// Ends the call early. It is still answered, once its processes are gone.
  virtual void cancel(ticket id) = 0;

  /// Allowed at any moment, and always followed by `sandbox_released`.
  virtual void release() = 0;
};

class sandbox_provider {
public:
  /// May be called on any thread.
  using listener = std::function<void(sandbox_news)>;

  virtual ~sandbox_provider() = default;

  /// Starts making a sandbox and returns at once.
  virtual std::shared_ptr<sandbox_session> provision(sandbox_spec spec,
                                                     listener tell) = 0;
};

} // namespace troupe
