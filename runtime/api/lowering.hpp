#pragma once

#include "config/load.hpp"
#include "runtime/api/private_access.hpp"

namespace troupe {

/// Lowers a C++ description to the tree that a file would parse to, so that one
/// loader and one validator serve both. An object that only C++ can give, such
/// as a function, is attached to a scalar of that tree.
class lowering {
public:
  lowering();

  /// The loader's options, without the defaults. Lowering adds the files and
  /// the providers that the description brings.
  core::config::load_options loading;
  core::diagnostics problems;

  /// Lowers a description to a file, and returns the file's name for the
  /// loader.
  std::string add(const flow& described);
  std::string add(const team& described);

  /// Puts `run_on` and `sandbox`, or `compute` and `sandbox`, into a mapping.
  void write(const place& where, const char* key, value& into);

  /// Returns the `sandbox` mapping of a `parallel` or a `loop`.
  value write(const provider& of_items);
  value write(const troupe::llm& written);
  value write(const expression& written);
  value write(const std::vector<step>& steps);
  value write(const body& steps);
  value write(const tool& own);
  value sequence_marker();

  /// These two functions add definitions to the file that is being written, and
  /// return the names by which steps refer to them.
  std::string define(const agent& who);
  value define(const std::vector<tool_ref>& listed);

  /// Returns the names of the tools that the flow being written binds.
  const value& bound_names() const { return scope_.bound_names; }

  core::config::node_ptr as_tree(const value& written) const;

private:
  struct scope {
    std::map<std::string, value> agents;
    std::vector<std::string> agents_in_order;
    std::map<std::string, const void*> tool_identities;
    value tools = value::object();
    value bound_names = value::array();
  };

  template <class Described, class WriteBody>
  std::string add_file(const Described& described, WriteBody write_body);

  value attach(std::string text, std::any held, const void* identity = nullptr);
  void define(const tool& own);
  void write_loop_host(const place& where, value& into);

  scope scope_;
  std::size_t files_ = 0;
  std::vector<std::pair<std::string, std::any>> attachments_;
  std::map<const void*, value> attached_once_;
};

struct step::parts {
  std::function<value(lowering&)> write;
};

/// Sets a key, unless the value is empty or false.
template <class T>
void set_if_given(value& into, const char* key, const T& given) {
  if constexpr (std::is_same_v<T, bool>) {
    if (given)
      into[key] = true;
  } else if constexpr (std::is_same_v<T, value>) {
    if (!given.is_null())
      into[key] = given;
  } else if constexpr (std::is_same_v<T, std::optional<duration>>) {
    if (given)
      into[key] = std::chrono::duration<double>{*given}.count();
  } else if constexpr (requires { given.has_value(); }) {
    if (given)
      into[key] = *given;
  } else if constexpr (std::is_same_v<T, std::filesystem::path>) {
    set_if_given(into, key, given.string());
  } else if (!given.empty()) {
    into[key] = given;
  }
}

} // namespace troupe
