#pragma once

// The base class of the workspace tools.

#include <optional>
#include <vector>

#include "messages/interfaces/tool.hpp"

namespace troupe::core {

struct parameter {
  enum class type : std::uint8_t {
    text,
    count,
    seconds, ///< Above 0.
    flag,
    pause, ///< Seconds, 0 or more.
    texts, ///< A mapping of texts.
  };

  std::string_view name;
  type is = type::text;
  std::string_view description;
  bool required = true;
};

/// A tool that derives both its schema and its check of arguments from one list
/// of parameters.
class checked_tool : public tool {
public:
  checked_tool(tool_spec spec, std::vector<parameter> parameters);

  const tool_spec& spec() const final { return spec_; }
  result<sandbox_call> plan(const value& arguments,
                            const tool_session& session) const final;

protected:
  virtual sandbox_call plan_checked(const value& arguments,
                                    const tool_session& session) const = 0;

  /// These read an argument. Models write numbers and flags as text, and text
  /// as numbers, so both forms are accepted.
  static std::string text(const value& arguments, std::string_view name);
  static std::optional<double> number(const value& arguments,
                                      std::string_view name);
  static bool flag(const value& arguments, std::string_view name);

private:
  tool_spec spec_;
  std::vector<parameter> parameters_;
};

} // namespace troupe::core
