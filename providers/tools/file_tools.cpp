// The tools that read, write, edit and list the workspace's files.

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "messages/text/text.hpp"
#include "providers/guest/file_lines.hpp"
#include "providers/tools/checked_tool.hpp"
#include "providers/tools/workspace_tools.hpp"

namespace troupe::core {
namespace {

using type = parameter::type;

constexpr parameter file_path{"path", type::text,
                              "The file, relative to the workspace."};

/// Says what a file is and what to do about it, unless the part that was read
/// is UTF-8 text.
std::string_view kind_if_not_text(const file_text& found) {
  const std::string_view read = found.text;
  if (guest::has_a_utf16_mark(read))
    return "UTF-16, not UTF-8; `iconv -f UTF-16 -t UTF-8` shows it";
  if (!guest::is_binary(read) &&
      is_utf8(found.more ? without_cut_end(read) : read))
    return {};
  if (image_format_of(read) != image_format::none)
    return "a binary picture; view_image shows it";
  if (guest::is_binary(read))
    return "binary, not UTF-8 text";
  return "not UTF-8, perhaps Latin-1; `iconv -f LATIN1 -t UTF-8` shows it, and "
         "str_replace can edit its ASCII parts";
}

std::string with_numbers(std::string_view text, std::uint64_t number) {
  std::string numbered;
  while (!text.empty()) {
    const auto size = std::min(text.find('\n'), text.size() - 1) + 1;
    numbered += fmt::format("{}\t{}", number++, text.substr(0, size));
    text.remove_prefix(size);
  }
  return numbered;
}

class read_file_tool final : public checked_tool {
public:
  read_file_tool()
      : checked_tool({.name = "read_file",
                      .description = "Read a text file of the workspace.",
                      .only_reads = true},
                     {file_path,
                      {"offset", type::count, "Lines to skip first.", false},
                      {"limit", type::count, "The most lines to read.", false},
                      {"numbered", type::flag, "Number the lines.", false}}) {}

private:
  static std::uint64_t count(const value& arguments, std::string_view name) {
    return static_cast<std::uint64_t>(number(arguments, name).value_or(0));
  }

  sandbox_call plan_checked(const value& arguments,
                            const tool_session&) const override {
    const auto limit = count(arguments, "limit");
    return read_file{.path = text(arguments, "path"),
                     .skip_lines = count(arguments, "offset"),
                     .max_lines = limit == 0 ? shown_bytes + 1 : limit,
                     .max_bytes = shown_bytes};
  }

  tool_result present(const value& arguments, sandbox_answer answer,
                      tool_session& session) const override {
    auto& found = std::get<file_text>(answer);
    session.seen.add(found.file);
    const auto offset = count(arguments, "offset");
    const std::string_view read = found.text;
    if (read.empty() && offset > 0)
      return {fmt::format("Error: the file has no line after line {}", offset),
              true};
    if (!session.verbatim) {
      if (read.empty())
        return {"(empty file)"};
      if (const auto kind = kind_if_not_text(found); !kind.empty())
        return tool_failure(fmt::format("{} ({} bytes) is {}",
                                        valid_utf8(found.file.path), found.size,
                                        kind));
    }
    const bool is_numbered = flag(arguments, "numbered");
    if (!found.more && !is_numbered)
      return {is_utf8(read) ? std::move(found.text) : valid_utf8(read)};
    // Numbers take room too, so they may push out the last lines.
    const auto numbered = is_numbered ? with_numbers(read, offset + 1) : "";
    const auto shown =
        is_numbered ? std::string_view{numbered}.substr(0, shown_bytes) : read;
    const auto lines =
        static_cast<std::uint64_t>(std::ranges::count(shown, '\n'));
    // A caller that set a limit and got that many lines needs no hint to read
    // on.
    if ((!found.more && shown.size() == numbered.size()) ||
        (lines > 0 && lines == count(arguments, "limit")))
      return {valid_utf8(shown)};
    if (lines == 0)
      return {fmt::format("{}\n[Line {} is too long to show whole: use "
                          "execute_command for the rest of it, or read on with "
                          "offset={}.]",
                          valid_utf8(without_cut_end(shown)), offset + 1,
                          offset + 1)};
    return {fmt::format("{}[The file has {} bytes and goes on: read on with "
                        "offset={}.]",
                        valid_utf8(shown.substr(0, shown.rfind('\n') + 1)),
                        found.size, offset + lines)};
  }
};

class write_file_tool final : public checked_tool {
public:
  write_file_tool()
      : checked_tool(
            {.name = "write_file",
             .description = "Create or replace a file of the "
                            "workspace, and any missing folders."},
            {file_path,
             {"content", type::text, "All that the file will hold."}}) {}

private:
  sandbox_call plan_checked(const value& arguments,
                            const tool_session& session) const override {
    // The call carries every version that the agent has seen, because only the
    // sandbox knows which file a path leads to.
    return write_file{text(arguments, "path"), text(arguments, "content"),
                      session.seen, !session.verbatim};
  }

  tool_result present(const value&, sandbox_answer answer,
                      tool_session& session) const override {
    const auto& written = std::get<file_written>(answer);
    session.seen.add(written.file);
    return {"Wrote " + valid_utf8(written.file.path + written.report)};
  }
};

class str_replace_tool final : public checked_tool {
public:
  str_replace_tool()
      : checked_tool(
            {.name = "str_replace",
             .description = "Replace one piece of text in a file of the "
                            "workspace."},
            {file_path,
             {"old_str", type::text, "Text that occurs exactly once."},
             {"new_str", type::text, "What to put in its place."},
             {"replace_all", type::flag, "Replace every occurrence.", false}}) {
  }

private:
  sandbox_call plan_checked(const value& arguments,
                            const tool_session& session) const override {
    return replace_text{
        text(arguments, "path"),        text(arguments, "old_str"),
        text(arguments, "new_str"),     session.payload_limit,
        flag(arguments, "replace_all"), !session.verbatim};
  }

  tool_result present(const value&, sandbox_answer answer,
                      tool_session& session) const override {
    const auto& [file, edited_from, report] = std::get<file_written>(answer);
    // Editing on top of another agent's change does not count as having seen
    // that change.
    if (const auto seen = session.seen.of(file.path);
        !seen || seen == edited_from)
      session.seen.add(file);
    return {"Edited " + valid_utf8(file.path + report)};
  }
};

class list_files_tool final : public checked_tool {
public:
  list_files_tool()
      : checked_tool({.name = "list_files",
                      .description =
                          "List a folder of the workspace, one name a line. "
                          "A folder's name ends in a slash.",
                      .only_reads = true},
                     {{"path", type::text,
                       "The folder; by default, the workspace.", false}}) {}

private:
  sandbox_call plan_checked(const value& arguments,
                            const tool_session&) const override {
    return list_files{text(arguments, "path"), shown_bytes};
  }

  tool_result present(const value&, sandbox_answer answer,
                      tool_session&) const override {
    return {as_lines(std::get<listing>(std::move(answer)))};
  }
};

} // namespace

std::string as_lines(listing found) {
  auto& [names, left_out] = found;
  if (left_out > 0)
    names.push_back(fmt::format("[{} more left out]", left_out));
  return names.empty() ? "(empty folder)"
                       : valid_utf8(fmt::to_string(fmt::join(names, "\n")));
}

std::vector<std::shared_ptr<const tool>> file_tools() {
  return {std::make_shared<read_file_tool>(),
          std::make_shared<write_file_tool>(),
          std::make_shared<str_replace_tool>(),
          std::make_shared<list_files_tool>()};
}

} // namespace troupe::core
