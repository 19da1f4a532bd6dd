#pragma once

// The file that `--record` writes and `--replay` reads. It holds a header, then
// one line for each checkpoint, `{"path", "note", "content"}`, in no particular
// order.

#include "messages/values/replay_state.hpp"
#include "providers/journal/line_codec.hpp"
#include "providers/journal/line_file.hpp"

namespace troupe::core {

inline constexpr std::uint64_t recording_format_version = 1;

/// Writes the checkpoints that a replay needs.
class recorder final : public line_file {
public:
  recorder(descriptor file, line_codec codec)
      : line_file(std::move(file)), codec_(std::move(codec)) {}

  bool wants(const event& happened) const override;
  void read(const event& happened) override;

private:
  line_codec codec_;
};

result<replay_state> read_recording(const std::filesystem::path& file,
                                    const line_codec& codec);

} // namespace troupe::core
