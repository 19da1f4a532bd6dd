#pragma once

#include "messages/interfaces/plain_sandbox.hpp"

namespace troupe::core {

/// Carries bytes in and out of a plain sandbox as base64, so that they arrive
/// unchanged whatever the provider does to text. Every method blocks, and may
/// throw `failure`, which the adapter turns into a call's answer.
class shell_channel {
public:
  struct failure {
    error why;
  };

  /// Finds the workspace, and makes a folder for troupe's own files.
  shell_channel(plain_sandbox& box, const std::string& workspace,
                std::size_t longest_script);

  /// Runs a script in the workspace, with `$own` set to troupe's folder, and
  /// returns what it prints. A non-zero exit is a refusal, in the words of the
  /// script's standard error.
  std::string run(const std::string& script) const;

  /// Decodes base64 that a script printed. Anything else fails the call.
  static std::string decode(std::string_view printed);

  /// Returns the bytes that a pipeline prints, which must be under 1 MiB.
  std::string bytes_of(const std::string& pipeline) const;

  /// Reads a range of a file. `file` is shell text, as in `"$own/x"`.
  std::string download(const std::string& file, std::uint64_t offset,
                       std::uint64_t length) const;

  /// Runs and empties a script that is being built, if it is close to too long.
  void run_if_long(std::string& script) const;

  /// Appends to a script the commands that append `bytes` to `file`.
  void upload(std::string& script, const std::string& file,
              std::string_view bytes) const;

  /// Returns a channel whose scripts run in another folder.
  shell_channel in_folder(std::string path) const {
    auto moved = *this;
    moved.workspace_ = std::move(path);
    return moved;
  }

  const std::string& workspace() const { return workspace_; }
  const std::string& own_folder() const { return own_; }

private:
  plain_sandbox& box_;
  std::size_t upload_chunk_;
  std::string workspace_;
  std::string own_;
};

} // namespace troupe::core
