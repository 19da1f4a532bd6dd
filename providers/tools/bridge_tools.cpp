// The tools that reach the host's `project` folder.

#include "providers/tools/checked_tool.hpp"
#include "providers/tools/workspace_tools.hpp"

namespace troupe::core {
namespace {

template <class Call>
class bridge_tool final : public checked_tool {
public:
  bridge_tool(const char* name, const char* description, const char* heading)
      : checked_tool({.name = name,
                      .description = description,
                      .only_reads = std::is_same_v<Call, list_host_folder>,
                      .needs_project = true},
                     {{"path", parameter::type::text,
                       "A file or a folder, as a relative path.",
                       !std::is_same_v<Call, list_host_folder>}}),
        heading_(heading) {}

private:
  sandbox_call plan_checked(const value& arguments,
                            const tool_session&) const override {
    return Call{text(arguments, "path"), shown_bytes};
  }

  tool_result present(const value&, sandbox_answer answer,
                      tool_session&) const override {
    return {heading_ + as_lines(std::get<listing>(std::move(answer)))};
  }

  const char* heading_;
};

} // namespace

std::vector<std::shared_ptr<const tool>> bridge_tools() {
  return {std::make_shared<bridge_tool<list_host_folder>>(
              "list_host_files",
              "List a folder of the user's project, which "
              "is outside the workspace.",
              ""),
          std::make_shared<bridge_tool<copy_from_host>>(
              "copy_from_host",
              "Copy from the user's project to the same path in the workspace.",
              "Copied into the workspace:\n"),
          std::make_shared<bridge_tool<copy_to_host>>(
              "copy_to_host",
              "Copy from the workspace to the user's artifacts folder.",
              "Copied to artifacts/:\n")};
}

} // namespace troupe::core
