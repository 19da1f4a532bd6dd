#include "providers/sandboxes/shell_adapter/shell_channel.hpp"

#include <fmt/format.h>

#include "messages/text/base64.hpp"
#include "messages/text/shell_text.hpp"
#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

constexpr std::size_t download_chunk = 768 * 1024;

} // namespace

shell_channel::shell_channel(plain_sandbox& box, const std::string& workspace,
                             std::size_t longest_script)
    : box_(box), upload_chunk_(longest_script * 3 / 10), workspace_("/") {
  // The folder is hidden, so that it survives `rm -rf /tmp/*`.
  const auto printed = run(fmt::format(
      R"(mkdir -p -- {0}; cd -- {0}; pwd -P; mktemp -d "${{TMPDIR:-/tmp}}/.troupe.XXXXXX")",
      shell_quoted(workspace)));
  const auto lines = nonblank_lines(printed);
  if (lines.size() != 2)
    throw failure{
        {.message = "the sandbox's shell does not answer as expected"}};
  workspace_ = lines[0];
  own_ = lines[1];
}

std::string shell_channel::run(const std::string& script) const {
  const auto done = box_.execute(
      fmt::format("set -e; own={0}; [ -d {1} ] || mkdir {1}; cd {1}\n{2}",
                  shell_quoted(own_), shell_quoted(workspace_), script));
  if (!done)
    throw failure{{fault::sandbox_lost, done.error().message}};
  if (done->status != 0)
    throw failure{{.message = trim(done->err).empty()
                                  ? fmt::format("exit {}", done->status)
                                  : excerpt(trim(done->err), 1000)}};
  return done->out;
}

std::string shell_channel::decode(std::string_view printed) {
  auto bytes = from_base64(printed);
  if (!bytes)
    throw failure{{.message = "the sandbox's shell printed invalid base64"}};
  return std::move(*bytes);
}

std::string shell_channel::bytes_of(const std::string& pipeline) const {
  return decode(run(pipeline + " | base64"));
}

std::string shell_channel::download(const std::string& file,
                                    std::uint64_t offset,
                                    std::uint64_t length) const {
  std::string bytes;
  while (bytes.size() < length) {
    const auto wanted =
        std::min<std::uint64_t>(length - bytes.size(), download_chunk);
    const auto chunk =
        bytes_of(fmt::format(": < {0}; tail -c +{1} {0} | head -c {2}", file,
                             offset + bytes.size() + 1, wanted));
    bytes += chunk.substr(0, wanted);
    if (chunk.size() < wanted)
      break;
  }
  return bytes;
}

void shell_channel::run_if_long(std::string& script) const {
  if (script.size() > upload_chunk_) {
    run(script);
    script.clear();
  }
}

void shell_channel::upload(std::string& script, const std::string& file,
                           std::string_view bytes) const {
  do {
    run_if_long(script);
    script += fmt::format("echo '{}' | base64 -d >> {}\n",
                          to_base64(bytes.substr(0, upload_chunk_)), file);
    bytes.remove_prefix(std::min(bytes.size(), upload_chunk_));
  } while (!bytes.empty());
}

} // namespace troupe::core
