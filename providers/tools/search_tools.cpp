// The `grep` and `glob` tools.

#include "providers/tools/checked_tool.hpp"
#include "providers/tools/workspace_tools.hpp"

namespace troupe::core {
namespace {

/// A search with these limits. Room is left for the note that it was cut.
search_files limited_search(const tool_session& session) {
  return {.max_bytes = shown_bytes - 256,
          .time_limit_ms =
              static_cast<std::uint64_t>(session.command_timeout.count())};
}

tool_result as_results(listing found, std::string_view if_none) {
  if (std::exchange(found.left_out, 0) > 0)
    found.names.emplace_back(
        "[Cut here: more results are left out. Narrow the search.]");
  return {found.names.empty() ? std::string{if_none}
                              : as_lines(std::move(found))};
}

class grep_tool final : public checked_tool {
public:
  grep_tool()
      : checked_tool(
            {.name = "grep",
             .description = "Find lines in the files that git does not "
                            "ignore. Gives path:line:text.",
             .only_reads = true,
             .yields_its_name = true},
            {{"pattern", parameter::type::text, "A regular expression (RE2)."},
             {"path", parameter::type::text, "A file or a folder.", false},
             {"glob", parameter::type::text, "Only files like *.py.", false},
             {"ignore_case", parameter::type::flag, "Match either case.",
              false},
             {"context", parameter::type::count, "Lines around each match.",
              false}}) {}

private:
  sandbox_call plan_checked(const value& arguments,
                            const tool_session& session) const override {
    auto call = limited_search(session);
    call.pattern = text(arguments, "pattern");
    call.path = text(arguments, "path");
    call.glob = text(arguments, "glob");
    call.ignores_case = flag(arguments, "ignore_case");
    call.context =
        static_cast<std::uint64_t>(number(arguments, "context").value_or(0));
    return call;
  }

  tool_result present(const value&, sandbox_answer answer,
                      tool_session&) const override {
    return as_results(std::get<listing>(std::move(answer)), "(no matches)");
  }
};

class glob_tool final : public checked_tool {
public:
  glob_tool()
      : checked_tool({.name = "glob",
                      .description = "Find files by path, among those that "
                                     "git does not ignore.",
                      .only_reads = true,
                      .yields_its_name = true},
                     {{"pattern", parameter::type::text, "Such as **/*.py."}}) {
  }

private:
  sandbox_call plan_checked(const value& arguments,
                            const tool_session& session) const override {
    auto call = limited_search(session);
    call.glob = text(arguments, "pattern");
    return call;
  }

  tool_result present(const value& arguments, sandbox_answer answer,
                      tool_session&) const override {
    return as_results(std::get<listing>(std::move(answer)),
                      text(arguments, "pattern").find("**") == std::string::npos
                          ? "(no matches; only ** crosses folders)"
                          : "(no matches)");
  }
};

} // namespace

std::vector<std::shared_ptr<const tool>> search_tools() {
  return {std::make_shared<grep_tool>(), std::make_shared<glob_tool>()};
}

} // namespace troupe::core
