#include "providers/sandboxes/remote_shell.hpp"

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <fmt/format.h>

#include "messages/values/text.hpp"
#include "providers/sandboxes/launch.hpp"

namespace troupe::core {
namespace {

namespace iterators = boost::archive::iterators;

constexpr std::size_t upload_chunk = 30 * 1024;
constexpr std::size_t download_chunk = 768 * 1024;

std::string to_base64(std::string_view bytes) {
  using encoder = iterators::base64_from_binary<
      iterators::transform_width<const char*, 6, 8>>;
  std::string text{encoder{bytes.data()}, encoder{bytes.data() + bytes.size()}};
  return text.append((3 - bytes.size() % 3) % 3, '=');
}

} // namespace

std::string from_base64(std::string_view text) {
  using decoder =
      iterators::transform_width<iterators::binary_from_base64<const char*>, 8,
                                 6>;
  std::string digits;
  std::copy_if(text.begin(), text.end(), std::back_inserter(digits),
               [](unsigned char next) {
                 return std::isalnum(next) != 0 || next == '+' || next == '/';
               });
  const auto size = digits.size() * 3 / 4;
  digits.append((4 - digits.size() % 4) % 4, 'A');
  return std::string{decoder{digits.data()},
                     decoder{digits.data() + digits.size()}}
      .substr(0, size);
}

remote_shell::remote_shell(plain_sandbox& box, const std::string& workspace)
    : box_(box), workspace_("/") {
  const auto printed =
      run(fmt::format("mkdir -p -- {0}; cd -- {0}; pwd -P; mktemp -d",
                      shell_quoted(workspace)));
  const auto lines = nonblank_lines(printed);
  if (lines.size() != 2)
    throw failure{
        {.message = "the sandbox's shell does not answer as expected"}};
  workspace_ = lines[0];
  own_ = lines[1];
}

std::string remote_shell::run(const std::string& script) const {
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

std::string remote_shell::bytes_of(const std::string& pipeline) const {
  return from_base64(run(pipeline + " | base64"));
}

std::string remote_shell::download(const std::string& file,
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

void remote_shell::run_if_long(std::string& script) const {
  if (script.size() > upload_chunk) {
    run(script);
    script.clear();
  }
}

void remote_shell::upload(std::string& script, const std::string& file,
                          std::string_view bytes) const {
  do {
    run_if_long(script);
    script += fmt::format("echo '{}' | base64 -d >> {}\n",
                          to_base64(bytes.substr(0, upload_chunk)), file);
    bytes.remove_prefix(std::min(bytes.size(), upload_chunk));
  } while (!bytes.empty());
}

} // namespace troupe::core
