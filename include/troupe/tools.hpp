#pragma once

// Tools of the application's own.

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <utility>

#include <troupe/values.hpp>

namespace troupe {

/// What a model is told of a tool, and how the tool is treated.
struct tool_spec {
  std::string name{};
  std::string description{};
  /// As under `parameters` in a file: a JSON Schema, or one of its short forms.
  value parameters{};
  /// Under `mode::sandbox` it is withheld.
  bool touches_host = false;
  /// 120 s by default; for a command, the sandbox's.
  std::optional<duration> timeout{};
};

struct parameter {
  parameter(const char* called, std::string about = {})
      : name(called), description(std::move(about)) {}

  std::string name;
  std::string description;
};

/// One call of a tool.
struct tool_request {
  std::string tool{};
  value arguments{};      ///< Checked, and with their defaults.
  std::stop_token stop{}; ///< Set once the result is no longer wanted.
};

/// A tool and what carries it out. Copies are the same tool. Its failure, an
/// exception included, is a result for the model and never the end of a run.
class tool {
public:
  using blocking = std::function<expected<value>(const tool_request&)>;

  /// A function with one typed parameter for each of `names`: text, `bool`, a
  /// number, a `value`, or a `std::vector` or `std::optional` of those. Their
  /// schema replaces `spec.parameters`. It may block, and runs on a pool.
  template <class Function>
  tool(tool_spec spec, std::vector<parameter> names, Function function)
      : tool(typed(std::move(spec), std::move(names),
                   std::function{std::move(function)})) {}

  /// The same for a function of the whole request.
  static tool untyped(tool_spec spec, blocking function);

  /// A command in the sandbox. A `{{parameter}}` reaches the shell as data.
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

  /// The function that it makes takes its arguments as a list, in order.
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

/// A tool, or the name of a workspace tool or of one that the flow binds.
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

/// One entry of `mcp` in a file. It has a `command` or a `url`.
struct mcp_server {
  std::string name{};
  std::vector<std::string> command{};
  std::map<std::string, std::string> env{};
  std::filesystem::path cwd{};
  std::string url{};
  std::map<std::string, std::string> headers{};
  std::map<std::string, std::string> tools{}; ///< Your name, then the server's.
  std::optional<duration> timeout{};
  bool touches_host = false;
};

} // namespace troupe
