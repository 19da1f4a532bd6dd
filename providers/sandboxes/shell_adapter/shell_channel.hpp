#pragma once

#include "messages/interfaces/plain_sandbox.hpp"

namespace troupe::core {

/// Bytes in and out of a plain sandbox, as base64, so that they arrive
/// unchanged whatever the provider does to text. Every method blocks, and
/// throws `remote_shell::failure`, which the adapter turns into a call's
/// answer.
class shell_channel {
public:
  struct failure {
    error why;
  };

  /// Finds the workspace and makes a folder for our own files.
  shell_channel(plain_sandbox& box, const std::string& workspace,
                std::size_t longest_script);

  /// Runs a script in the workspace, with `$own` set. Gives the lines that it
  /// prints; a non-zero exit is a refusal, in the words of its standard error.
  std::string run(const std::string& script) const;

  /// The bytes that a pipeline prints. They must be under 1 MiB.
  std::string bytes_of(const std::string& pipeline) const;

  /// `file` is shell text, as in `"$own/x"`.
  std::string download(const std::string& file, std::uint64_t offset,
                       std::uint64_t length) const;

  /// Runs a script that is being built, and empties it, before it grows too
  /// long.
  void run_if_long(std::string& script) const;

  /// Appends to a script the commands that append `bytes` to `file`.
  void upload(std::string& script, const std::string& file,
              std::string_view bytes) const;

  const std::string& workspace() const { return workspace_; }
  const std::string& own_folder() const { return own_; }

private:
  plain_sandbox& box_;
  std::size_t upload_chunk_;
  std::string workspace_;
  std::string own_;
};

} // namespace troupe::core
