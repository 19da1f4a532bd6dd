#pragma once

#include <optional>
#include <vector>

#include "messages/interfaces/tool.hpp"

namespace troupe::core {

struct parameter {
  enum class type : std::uint8_t { text, count, seconds };

  std::string_view name;
  type is = type::text;
  std::string_view description;
  bool required = true;
};

/// A tool whose schema and whose check of arguments come from one list.
class checked_tool : public tool {
public:
  checked_tool(tool_spec spec, std::vector<parameter> parameters);

  const tool_spec& spec() const final { return spec_; }
  result<sandbox_call> plan(const value& arguments,
                            const tool_session& session) const final;

protected:
  virtual sandbox_call plan_checked(const value& arguments,
                                    const tool_session& session) const = 0;

  /// Models write numbers as text and text as numbers; both are understood.
  static std::string text(const value& arguments, std::string_view name);
  static std::optional<double> number(const value& arguments,
                                      std::string_view name);

private:
  tool_spec spec_;
  std::vector<parameter> parameters_;
};

} // namespace troupe::core
