#include "providers/sandboxes/path_guard.hpp"

#include <filesystem>

namespace troupe::core {
namespace {

bool is_beneath(std::string_view path, std::string_view folder) {
  return !folder.empty() && path.starts_with(folder) &&
         (path.size() == folder.size() || path[folder.size()] == '/');
}

bool leads_outside(std::string_view word, std::string_view real_path) {
  if (word.starts_with('~') || is_beneath(word, "$HOME") ||
      is_beneath(word, "${HOME}"))
    return true;
  const auto path = std::filesystem::path{word}.lexically_normal().string();
  if (!path.starts_with('/'))
    return is_beneath(path, "..");
  for (const std::string_view allowed :
       {"/workspace", "/dev/null", "/dev/zero", "/dev/urandom", "/dev/stdin",
        "/dev/stdout", "/dev/stderr", "/bin/sh", "/bin/bash", "/usr/bin/env"})
    if (is_beneath(path, allowed))
      return false;
  if (is_beneath(path, real_path) || word.starts_with("//") ||
      is_beneath(path, kept_prefix))
    return false;
  // A word that starts with a slash need not be a path, as in `sed /x/d`.
  std::error_code ignored;
  return path.starts_with("/*") ||
         std::filesystem::exists(path.substr(0, path.find('/', 1)), ignored);
}

std::optional<std::string> path_outside_in(const run_command& command,
                                           std::string_view real_path) {
  std::string word;
  auto script = command.script + '\n';
  // In arithmetic a slash divides.
  for (auto at = script.find("$(("); at != std::string::npos;
       at = script.find("$((", at))
    script.erase(at, std::min(script.find("))", at), script.size() - 1) - at);
  for (const char next : script) {
    if (std::string_view{" \t\n;&|<>()=`"}.find(next) ==
        std::string_view::npos) {
      word.append(next == '\'' || next == '"' ? 0 : 1, next);
    } else if (leads_outside(word, real_path)) {
      return word;
    } else {
      word.clear();
    }
  }
  for (const auto& argument : command.arguments)
    if (leads_outside(argument, real_path))
      return argument;
  return std::nullopt;
}

} // namespace

std::optional<std::string> path_outside(const sandbox_call& call,
                                        std::string_view real_path) {
  if (const auto* command = std::get_if<run_command>(&call))
    return command->is_direct ? std::nullopt
                              : path_outside_in(*command, real_path);
  if (const auto* started = std::get_if<start_process>(&call))
    return path_outside_in({started->script}, real_path);
  if (const auto* used = std::get_if<use_process>(&call))
    return path_outside_in({used->input}, real_path);
  return std::nullopt;
}

} // namespace troupe::core
