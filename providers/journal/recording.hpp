#pragma once

// What `--record` writes and `--replay` reads: a header, then one line for each
// note, `{"path", "note", "content"}`, in no particular order.

#include "messages/values/replay_state.hpp"
#include "providers/journal/line_codec.hpp"
#include "providers/journal/line_file.hpp"

namespace troupe::core {

inline constexpr std::uint64_t recording_format_version = 1;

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
