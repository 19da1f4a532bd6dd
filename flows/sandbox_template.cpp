#include "flows/sandbox_template.hpp"

#include <fmt/format.h>

#include "flows/host_references.hpp"
#include "flows/shell_template.hpp"
#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

/// Calls `visit(key, text)` for each text that may have holes, but for
/// `seed_from` and the settings that have no member.
template <class Settings, class Visit>
void for_each_text(Settings& settings, Visit visit) {
  if (settings.image)
    visit("image", *settings.image);
  for (const auto& [key, text] : {std::pair{"workdir", &settings.workdir},
                                  {"user", &settings.user},
                                  {"host", &settings.host},
                                  {"address", &settings.address},
                                  {"context", &settings.pod.context},
                                  {"namespace", &settings.pod.space}})
    visit(key, *text);
  for (const auto& [key, list] : {std::pair{"packages", &settings.apt},
                                  {"packages", &settings.pip},
                                  {"packages", &settings.npm},
                                  {"collect", &settings.collect},
                                  {"cache_key", &settings.cache_key},
                                  {"setup", &settings.setup},
                                  {"start", &settings.start}})
    for (auto& text : *list)
      visit(key, text);
  for (auto& [path, content] : settings.files) {
    visit("a path of files", path);
    visit("files", content);
  }
  for (auto& variable : settings.env)
    visit("env", variable.second);
}

constexpr std::array named_texts{"shell", "instructions", "runtime_class"};

template <class Visit>
void for_each_written(const sandbox_settings& written, Visit visit) {
  for_each_text(written, visit);
  visit("seed_from", written.seed_from.native());
  for (const auto* key : named_texts)
    visit(key, written.named.get<std::string>(key).value_or(""));
}

class settings_filler {
public:
  settings_filler(sandbox_settings& into, const sandbox_values& values)
      : into_(into), values_(values) {}

  void fill(std::string_view key, std::string& text) {
    if (key == "env")
      return fill_variable(text);
    if (!has_holes(text))
      return;
    if (key == "setup" || key == "start")
      return fill_command(text);
    const auto written = std::exchange(
        text, text_template{text}.render(context_of(text), values_.warn));
    // A program would take a leading dash for an option.
    if (key != "files" &&
        (trim(text).empty() || text.find('\0') != text.npos ||
         (text.starts_with('-') && !written.starts_with('-'))))
      refuse(fmt::format("{} gives '{}', which cannot stand in {}",
                         excerpt(written), excerpt(text), key));
  }

  /// The folder that the author spelt out before the first hole is allowed too.
  void fill_seed(const std::string& written) {
    auto text = written;
    fill("seed_from", text);
    const auto& launch = values_.launch_directory;
    const auto first = text_template{written}.pieces().front();
    into_.seed_from = launch / text;
    into_.seed_bounds = {
        launch,
        (launch / (first.name.empty() ? first.text : "")).parent_path()};
  }

  void refuse(std::string why) {
    if (problem.empty())
      problem = std::move(why);
  }

  std::string problem;

private:
  const step_context& context_of(const std::string& text) const {
    return std::ranges::count(values_.inherited, text) > 0 ? values_.opening
                                                           : values_.context;
  }

  void fill_variable(std::string& text) {
    const auto& context = context_of(text);
    const text_template written{text};
    const auto find = [this](const std::string& name) {
      const auto found = values_.host_variables.find(name);
      return found == values_.host_variables.end()
                 ? std::nullopt
                 : std::optional{found->second};
    };
    text.clear();
    for (const auto& piece : written.pieces())
      text += piece.name.empty()
                  ? fill_host_references(piece.text, find).value_or(piece.text)
                  : to_text(*piece.fill(context, values_.warn));
    if (text.find('\0') != text.npos)
      refuse(fmt::format("{} gives a variable a NUL byte",
                         excerpt(written.written())));
  }

  void fill_command(const std::string& text) {
    const auto& context = context_of(text);
    const text_template written{text};
    auto command = shell_template{written}.render(context, values_.warn);
    // Braces that name nothing may be meant for another program.
    if (std::ranges::none_of(written.pieces(), [&](const auto& piece) {
          return !piece.name.empty() && piece.find(context);
        }))
      return;
    if (command)
      into_.filled_commands[text] = std::move(*command);
    else
      refuse(command.error().message);
  }

  sandbox_settings& into_;
  const sandbox_values& values_;
};

} // namespace

bool has_holes(std::string_view written) {
  return written.find("{{") != written.npos &&
         std::ranges::any_of(
             text_template{written}.pieces(),
             [](const auto& piece) { return !piece.name.empty(); });
}

std::vector<std::string> texts_with_holes(const sandbox_settings& written) {
  std::vector<std::string> found;
  for_each_written(written, [&](std::string_view, const std::string& text) {
    if (has_holes(text))
      found.push_back(text);
  });
  return found;
}

content_digest preparation_digest(const sandbox_settings& written,
                                  const step_context& context) {
  content_hasher all;
  for_each_written(written, [&](std::string_view key, const std::string& text) {
    if (key == "collect" || key == "start" || key == "instructions" ||
        !has_holes(text))
      return;
    for (const text_template parsed{text}; const auto& piece : parsed.pieces())
      if (const auto found = piece.name.empty() ? nullptr : piece.find(context))
        all.add(piece.name).add(to_text(*found));
  });
  return all.finish();
}

result<sandbox_settings> filled_in(const sandbox_settings& written,
                                   sandbox_settings planned,
                                   const sandbox_values& values) {
  planned.env = written.env;
  settings_filler filler{planned, values};
  for_each_text(planned, [&](std::string_view key, std::string& text) {
    filler.fill(key, text);
  });
  if (has_holes(written.seed_from.native()))
    filler.fill_seed(written.seed_from);
  for (const auto* key : named_texts)
    if (auto text = planned.named.get<std::string>(key)) {
      filler.fill(key, *text);
      planned.named.set(key, std::move(*text));
    }
  if (planned.works_in_its_image())
    filler.refuse(objection_to_image_folder(planned.workdir));
  filler.refuse(objection_to_user(planned.user));
  if (!filler.problem.empty())
    return fail("the sandbox's settings are wrong: " + filler.problem);
  return planned;
}

std::string objection_to_image_folder(const std::string& workdir) {
  const auto folder =
      (std::filesystem::path{workdir} / "").lexically_normal().string();
  if (!workdir.starts_with('/') || folder == "/")
    return fmt::format("in an image, 'workdir' needs the absolute path of a "
                       "folder below /, not '{}'",
                       excerpt(workdir));
  for (const std::string_view taken :
       {"/proc/", "/sys/", "/dev/", "/.troupe", "/tmp/troupe/"})
    if (folder.starts_with(taken))
      return fmt::format(
          "'workdir' cannot be {}, which the sandbox itself needs",
          excerpt(workdir));
  if (workdir.find_first_of(":\n") != workdir.npos)
    return "'workdir' cannot hold a colon or a line end";
  return {};
}

std::string objection_to_user(const std::string& user) {
  if (std::ranges::count(user, ':') > 1 || user.starts_with(':') ||
      user.ends_with(':') || user.starts_with('-') ||
      user.find_first_of(" \t\n") != user.npos)
    return fmt::format(
        "'user' must be USER or USER:GROUP, each a name or a number, not '{}'",
        excerpt(user));
  return {};
}

} // namespace troupe::core
