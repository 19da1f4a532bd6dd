#include "providers/guest/launcher.hpp"

#include "providers/guest/split.hpp"
#include "providers/io/descriptor.hpp"

namespace troupe::core::guest {
namespace {

/// Linux refuses any one argument of 128 KiB or more.
constexpr std::size_t longest_argument = 128 * 1024 - 1;

std::optional<std::string> why_invalid(const run_command& call) {
  if (call.script.find('\0') != std::string::npos)
    return "a command cannot hold a NUL byte";
  for (const auto& argument : call.arguments)
    if (argument.size() > longest_argument ||
        argument.find('\0') != std::string::npos)
      return "a value in a command must be under 128 KiB and hold no NUL "
             "byte; pass it with `stdin:` instead";
  for (const auto& entry : call.environment)
    if (entry.size() > longest_argument ||
        entry.find('\0') != std::string::npos)
      return "a variable must be under 128 KiB and hold no NUL byte";
  return std::nullopt;
}

tl::unexpected<error> cannot_start(const std::string& program, int why) {
  return fail(why == ENOENT
                  ? "the sandbox has no " + program + " to run commands"
                  : "cannot start " + program + ": " + reason(why));
}

/// Finds the program of a `runs_its_arguments` command. A shell takes over if
/// there is any doubt, and reports a failure as shells do.
std::optional<std::string> program_of_words(const run_command& call) {
  if (call.script != runs_its_arguments || call.arguments.empty())
    return std::nullopt;
  const auto runs = [](const std::string& path) {
    std::array<char, 2> start{};
    const descriptor file{
        path.starts_with('/')
            ? ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
            : -1};
    struct stat facts {};
    return file && ::fstat(file.get(), &facts) == 0 && S_ISREG(facts.st_mode) &&
           (facts.st_mode & 0111U) == 0111U &&
           ::read(file.get(), start.data(), start.size()) == 2 &&
           start == std::array{'\x7f', 'E'};
  };
  const auto& name = call.arguments.front();
  if (name.find('/') != std::string::npos)
    return runs(name) ? std::optional{name} : std::nullopt;
  const char* path = ::getenv("PATH");
  for (const auto& entry : call.environment)
    if (entry.starts_with("PATH="))
      path = &entry[5];
  for (auto& folder : split_at(':', path != nullptr ? path : ""))
    if (!folder.starts_with('/') ||
        ::access(folder.append("/").append(name).c_str(), F_OK) == 0)
      return runs(folder) ? std::optional{folder} : std::nullopt;
  return std::nullopt;
}

} // namespace

result<void> launched::ran() const {
  if (const int why = started->failure(); why != 0)
    return cannot_start(started->program(), why);
  return {};
}

std::string mark_of(request_id id) {
  return "TROUPE_CALL=" + std::to_string(id);
}

std::optional<std::string> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos)
    return name;
  const char* path = ::getenv("PATH");
  for (auto& folder :
       split_at(':', std::string{path ? path : ""} + ":/usr/bin:/bin"))
    if (::access(folder.append("/").append(name).c_str(), X_OK) == 0)
      return std::move(folder);
  return std::nullopt;
}

void launcher::set_environment(const std::vector<std::string>& additions) {
  for (const auto& entry : additions) {
    const auto equals = entry.find('=');
    ::setenv(entry.substr(0, equals).c_str(), entry.substr(equals + 1).c_str(),
             1);
  }
  shell::words all;
  for (char** entry = environ; *entry != nullptr; ++entry)
    all.emplace_back(*entry);
  environment_ = std::make_shared<const shell::words>(std::move(all));
}

result<launched> launcher::launch(request_id id, run_command& call,
                                  shell_setting setting) const {
  if (auto problem = why_invalid(call))
    return fail_as(EINVAL, std::move(*problem));
  auto program = program_of_words(call);
  const bool needs_a_shell = !program;
  auto words = needs_a_shell ? split_at(' ', call.shell) : shell::words{};
  if (needs_a_shell)
    program = words.empty() ? "/bin/sh" : find_program(words.front());
  if (!program)
    return cannot_start(words.front(), ENOENT);
  if (needs_a_shell && words.empty())
    words.emplace_back("sh");
  make_room_above(setting.streams[2], 64);

  const bool too_long = call.script.size() > longest_argument;
  const auto script =
      too_long ? memory_file("script", call.script) : descriptor{};
  if (too_long && !script)
    return cannot_start(*program, errno);
  setting.streams[3] = script.get();
  if (setting.run_as == nullptr && !call.is_privileged)
    setting.run_as = run_as_;
  if (needs_a_shell)
    words.insert(words.end(),
                 {"-c", "--",
                  too_long ? ". /proc/self/fd/3" : std::move(call.script),
                  words.front()});
  std::ranges::move(call.arguments, std::back_inserter(words));
  call.environment.push_back(mark_of(id));
  auto started =
      std::make_unique<shell>(std::move(*program), std::move(words),
                              std::move(call.environment), environment_);
  const pid_t process = started->start(setting);
  if (process < 0)
    return cannot_start(started->program(), errno);
  return launched{process, std::move(started)};
}

} // namespace troupe::core::guest
