#pragma once

// The types for giving agents your own tools and the tools of MCP servers.

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <utility>

#include <troupe/values.hpp>

namespace troupe {

/// What a model is told about a tool, and how troupe treats the tool.
struct tool_spec {
  std::string name{};
  std::string description{};
  /// A JSON Schema or one of its short forms, as under `parameters` in a file.
  value parameters{};
  /// A tool that touches the host is withheld under `mode::sandbox`.
  bool touches_host = false;
  /// The default is 120 s. For a `tool::command`, the default is the sandbox's
  /// `timeout`.
  std::optional<duration> timeout{};
  /// Variables that only this `tool::command` gets, as in a file.
  std::map<std::string, std::string> secrets{};
};

/// The name and description of one parameter of a typed tool.
struct parameter {
  parameter(const char* called, std::string about = {})
      : name(called), description(std::move(about)) {}

  std::string name;
  std::string description;
};

/// One call of a tool.
struct tool_request {
  std::string tool{};
  value arguments{}; ///< The arguments, checked and with defaults filled in.
  /// A stop is requested once the result is no longer wanted.
  std::stop_token stop{};
};

/// A tool's description and its implementation. Copies refer to the same tool.
/// If a tool fails or throws, the model gets the failure as the call's result,
/// and the run continues.
class tool {
public:
  using blocking = std::function<expected<value>(const tool_request&)>;

  /// Makes a tool from a function that has one typed parameter for each of
  /// `names`. A parameter may be a `std::string`, a `bool`, a number, a
  /// `value`, or a `std::vector` or `std::optional` of those. The schema of
  /// those types replaces `spec.parameters`. The function runs on a thread pool
  /// and may block.
  template <class Function>
  tool(tool_spec spec, std::vector<parameter> names, Function function)
      : tool(typed(std::move(spec), std::move(names),
                   std::function{std::move(function)})) {}

  /// Makes a tool from a function that takes the whole request. The function
  /// runs on a thread pool and may block.
  static tool untyped(tool_spec spec, blocking function);

  /// Makes a tool that runs a command in the sandbox. A `{{parameter}}` in the
  /// script reaches the shell as data, never as code.
  static tool command(tool_spec spec, std::string script,
                      std::string input = {});

  const tool_spec& spec() const;

private:
  friend core::private_access;
  struct parts;

  explicit tool(std::shared_ptr<const parts> made) : parts_(std::move(made)) {}

  static tool
  from_types(tool_spec spec, const std::vector<parameter>& names,
             std::vector<value> types,
             std::function<expected<value>(const value& listed)> function);

  template <class T>
  static constexpr bool is_optional = requires(T held) {
    held.has_value();
  };

  template <class T>
  static value schema_of() {
    if constexpr (std::is_same_v<T, value>) {
      return value::object();
    } else if constexpr (is_optional<T>) {
      auto schema = schema_of<typename T::value_type>();
      schema["required"] = false;
      return schema;
    } else if constexpr (std::is_same_v<T, bool>) {
      return {{"type", "boolean"}};
    } else if constexpr (std::is_integral_v<T>) {
      return {{"type", "integer"}};
    } else if constexpr (std::is_floating_point_v<T>) {
      return {{"type", "number"}};
    } else if constexpr (std::is_same_v<T, std::string>) {
      return {{"type", "string"}};
    } else {
      return {{"type", "array"},
              {"items", schema_of<typename T::value_type>()}};
    }
  }

  template <class T>
  static T argument(const value& given) {
    if constexpr (std::is_same_v<T, value>) {
      return given;
    } else if constexpr (is_optional<T>) {
      return given.is_null() ? T{} : T{argument<typename T::value_type>(given)};
    } else if constexpr (std::is_same_v<T, std::string>) {
      return given.is_string() ? given.get<T>() : given.dump();
    } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      const auto wide = given.get<long double>();
      if (wide < std::numeric_limits<T>::min() ||
          wide > std::numeric_limits<T>::max())
        throw std::out_of_range{given.dump() + " is out of range"};
      return given.get<T>();
    } else if constexpr (std::is_arithmetic_v<T>) {
      return given.get<T>();
    } else {
      T items;
      for (const auto& item : given)
        items.push_back(argument<typename T::value_type>(item));
      return items;
    }
  }

  /// Wraps `function` in one that takes its arguments as a list, in order.
  template <class Result, class... Parameters>
  static tool typed(tool_spec spec, std::vector<parameter> names,
                    std::function<Result(Parameters...)> function) {
    std::vector<value> types;
    (types.push_back(schema_of<std::decay_t<Parameters>>()), ...);
    return from_types(std::move(spec), names, std::move(types),
                      [function = std::move(function)](const value& listed) {
                        return detail::value_from([&] {
                          return call(function, listed,
                                      std::index_sequence_for<Parameters...>{});
                        });
                      });
  }

  template <class Result, class... Parameters, std::size_t... At>
  static Result call(const std::function<Result(Parameters...)>& function,
                     [[maybe_unused]] const value& listed,
                     std::index_sequence<At...>) {
    return function(argument<std::decay_t<Parameters>>(listed.at(At))...);
  }

  std::shared_ptr<const parts> parts_;
};

/// Refers to a tool: either a `tool` itself, or the name of a workspace tool or
/// of a tool that the flow binds.
class tool_ref {
public:
  tool_ref(const char* name) : name_(name) {}
  tool_ref(std::string name) : name_(std::move(name)) {}
  tool_ref(tool own) : name_(own.spec().name), own_(std::move(own)) {}

private:
  friend core::private_access;
  std::string name_;
  std::optional<tool> own_;
};

/// An MCP server, as one entry of `mcp` in a file. Set either `command` or
/// `url`.
struct mcp_server {
  std::string name{};
  std::vector<std::string> command{};
  std::map<std::string, std::string> env{};
  std::filesystem::path cwd{};
  std::string url{};
  std::map<std::string, std::string> headers{};
  /// Maps the name that you give each tool to the server's name for it.
  std::map<std::string, std::string> tools{};
  std::optional<duration> timeout{};
  bool touches_host = false;
};

} // namespace troupe
