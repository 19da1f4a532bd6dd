#include "cli/usage/manual.hpp"

#include <fmt/format.h>

#include "cli/terminal.hpp"
#include "messages/text/text.hpp"

namespace troupe::core::cli {
namespace {

constexpr std::string_view manual_outline =
#include "troupe.1.in.inc"
    ;

std::string roff_line(std::string_view text) {
  // Without this escape, roff would take a leading dot or quote for a request.
  std::string line = "\\&";
  for (const char next : text)
    line += next == '-'    ? "\\-"
            : next == '\'' ? "\\(aq"
            : next == '\\' ? "\\e"
                           : std::string{next};
  return line + "\n";
}

std::string manual_entry(const CLI::App& command) {
  auto usage = "troupe " + command.get_name();
  std::string options;
  for (const auto* option : command.get_options()) {
    if (option == command.get_help_ptr())
      continue;
    auto name = option->get_name(false, true);
    if (option->get_positional())
      usage += fmt::format(
          fmt::runtime(option->get_required() ? " {}{}" : " [{}{}]"),
          name = option->get_name(true),
          option->get_items_expected_max() > 1 ? "..." : "");
    else if (option->get_items_expected_max() > 0)
      name += " " + option->get_type_name();
    options +=
        ".TP\n.B " + roff_line(name) + roff_line(option->get_description());
  }
  auto entry = ".SS " + roff_line(usage) +
               roff_line(command.get_description() + ".") + options +
               ".PP\n.EX\n";
  const auto footer = command.get_footer();
  for (const auto line : nonblank_lines(footer))
    if (line.starts_with("troupe "))
      entry += roff_line(fmt::format("$ {}", line));
  return entry + ".EE\n";
}

} // namespace

int print_manual(const grammar& known) {
  std::string commands;
  for (const auto* command : known.commands())
    commands += manual_entry(*command);
  commands.pop_back();
  return print_result(fmt::format(manual_outline,
                                  fmt::arg("version", TROUPE_VERSION),
                                  fmt::arg("commands", commands)))
             ? exit_succeeded
             : exit_failed;
}

} // namespace troupe::core::cli
