#include "providers/journal/recording.hpp"

#include <fmt/format.h>

#include "messages/text/text.hpp"
#include "providers/io/host_files.hpp"
#include "providers/journal/event_log.hpp"

namespace troupe::core {
namespace {

constexpr std::string_view recording_format_name = "troupe-recording";
constexpr std::size_t largest_recording = 4ULL << 30U;

} // namespace

bool recorder::wants(const event& happened) const {
  const auto& body = happened.body;
  if (const auto* recorded = std::get_if<events::checkpoint_recorded>(&body))
    return checkpoint_names::is_recorded(recorded->name);
  if (const auto* done = std::get_if<events::tool_finished>(&body))
    return done->checkpoint != checkpoint_names::result;
  return std::holds_alternative<events::run_started>(body) ||
         std::holds_alternative<events::model_answered>(body);
}

void recorder::read(const event& happened) {
  if (std::holds_alternative<events::run_started>(happened.body)) {
    empty_the_file();
    return add_line(to_json(
        {{"format", recording_format_name}, {"v", recording_format_version}}));
  }
  stored_line line{codec_};
  line["path"] = happened.path;
  add_any_checkpoint(line, happened);
  add_line(std::move(line).finish());
}

result<replay_state> read_recording(const std::filesystem::path& file,
                                    const line_codec& codec) {
  const auto refuse = [&](const std::string& why) {
    return fail(fmt::format("cannot replay {}: {}", file.string(), why));
  };
  const auto text = read_bytes(file, largest_recording);
  if (!text)
    return refuse(text.error().message);
  const auto lines = nonblank_lines(*text);
  const auto header =
      parse_json(lines.empty() ? "" : lines.front()).value_or(value{});
  if (text_field(header, "format") != recording_format_name)
    return refuse("it is not a recording; make one with --record");
  if (count_field(header, "v") != recording_format_version)
    return refuse(fmt::format("it is in format {}, which needs a newer troupe",
                              excerpt(to_json(field(header, "v")))));
  replay_state earlier;
  for (std::size_t at = 1; at < lines.size(); ++at) {
    auto line = codec.restore(lines[at]).value_or(value{});
    const std::string name{text_field(line, "note")};
    if (name.empty() || field(line, "content").is_null())
      return refuse(fmt::format("line {} is damaged", at + 1));
    auto& checkpoints =
        earlier.checkpoints[std::string{text_field(line, "path")}];
    checkpoints[name] = share(std::move(line["content"]));
  }
  return earlier;
}

} // namespace troupe::core
