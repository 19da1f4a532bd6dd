// The methods of `troupe::sandbox`, each as a call to its sandbox actor.

#include "messages/text/command_text.hpp"
#include "messages/text/text.hpp"
#include "messages/values/workspace_prefix.hpp"
#include "runtime/api/owned_sandbox.hpp"

namespace troupe {
namespace {

/// Each interpreter reads the code from standard input, because a command line
/// has a size limit.
constexpr std::array<std::pair<std::string_view, const char*>, 7> interpreters{{
    {"python", "exec python3 -"},
    {"python3", "exec python3 -"},
    {"sh", R"sh(eval "$(cat)")sh"},
    {"shell", R"sh(eval "$(cat)")sh"},
    {"bash", R"sh(exec bash -c 'eval "$(cat)"')sh"},
    {"javascript", "exec node -"},
    {"node", "exec node -"},
}};

/// A link among the folders of a path must not lead the deletion outside.
constexpr const char* deletion = R"sh(root=$(pwd -P)
folder=$(cd -P "./$1" 2>/dev/null && pwd -P) || exit 0
case $folder/ in "$root"/*) rm -rf "$folder/$2" ;; *) echo "it is outside the workspace" >&2; exit 1 ;; esac)sh";

template <class T>
expected<void> as_public(const core::result<T>& done) {
  if (done)
    return {};
  return fail(done.error().message);
}

expected<execution> execute(core::private_access::sandbox_parts& box,
                            core::run_command command) {
  auto reply = box.call([&](const core::sandbox_spec& spec) {
    command.time_limit_ms =
        static_cast<std::uint64_t>(spec.settings.timeout.count());
    command.keep_out = command.keep_err = spec.settings.payload_limit() / 2;
    command.shell = "/bin/sh"; // The scripts here are written for it.
    return std::move(command);
  });
  if (!reply)
    return fail(reply.error().message);
  auto& ended = std::get<core::command_outcome>(*reply);
  if (ended.how != core::ending::exited && ended.how != core::ending::signalled)
    return fail(fmt::format("{}\n{}", describe_ending(ended),
                            readable_output(ended.out, ended.err, 4096)));
  const auto joined = [](core::captured& stream) {
    if (stream.left_out > 0)
      stream.head += fmt::format("\n[{} bytes left out]\n", stream.left_out);
    return std::move(stream.head.append(stream.tail));
  };
  return execution{static_cast<int>(ended.code) +
                       (ended.how == core::ending::signalled ? 128 : 0),
                   joined(ended.out), joined(ended.err)};
}

} // namespace

sandbox::sandbox(runtime& owner, provider settings)
    : parts_(std::make_shared<parts>(core::private_access::parts(owner),
                                     std::move(settings))) {}

expected<void> sandbox::start() {
  return as_public(parts_->call(
      [](const auto&) {
        return core::list_files{".", 1};
      },
      true));
}

expected<void> sandbox::flush() {
  const auto exists = parts_->await_earlier_calls();
  if (!exists.value_or(false) || parts_->settings.collect.empty())
    return as_public(exists);
  return as_public(
      parts_->call([](const auto&) { return core::collect_artifacts{}; }));
}

expected<void> sandbox::stop() {
  return as_public(parts_->stop());
}

expected<void>
sandbox::add_files(const std::map<std::string, std::string>& files) {
  for (const auto& file : files) {
    if (file.second.size() > core::largest_payload)
      return fail(fmt::format("{} is over the limit of {}", file.first,
                              core::in_mebibytes(core::largest_payload)));
    if (auto done = as_public(parts_->call([&](const auto&) {
          return core::write_file{file.first, file.second};
        }));
        !done)
      return done;
  }
  return {};
}

expected<void> sandbox::delete_files(const std::vector<std::string>& paths) {
  for (const auto& written : paths) {
    auto path =
        std::filesystem::path{core::without_prefix(written)}.lexically_normal();
    path = path.has_filename() ? path : path.parent_path();
    if (path.empty() || path.is_absolute() || path == "." ||
        *path.begin() == "..")
      return fail(
          fmt::format("'{}' is not a path inside the workspace", written));
    const auto done =
        execute(*parts_, {deletion, {path.parent_path(), path.filename()}});
    if (!done || done->exit_status != 0)
      return fail(
          fmt::format("cannot delete {}: {}", written,
                      done ? core::trim(done->err) : done.error().message));
  }
  return {};
}

expected<execution> sandbox::execute_code(const std::string& code,
                                          std::string_view language) {
  for (const auto& [name, script] : interpreters)
    if (name == core::lowercase(language))
      return execute(*parts_, {.script = script, .input = code});
  return fail(fmt::format(
      "'{}' is not a language; use python, sh, bash or javascript", language));
}

} // namespace troupe
