#pragma once

// The private parts of the public classes, for the library's own use.

#include <troupe/runtime.hpp>

namespace troupe::core {

struct private_access {
  using conversation_parts = troupe::conversation::parts;
  using tool_parts = troupe::tool::parts;
  using step_parts = troupe::step::parts;
  using workflow_parts = troupe::workflow::parts;
  using sandbox_parts = troupe::sandbox::parts;
  using process_parts = troupe::process::parts;
  using runtime_parts = troupe::runtime::parts;

  template <class Public>
  static auto& parts(Public& of) {
    return of.parts_;
  }

  template <class Public, class... Arguments>
  static Public make(Arguments&&... arguments) {
    return Public{std::forward<Arguments>(arguments)...};
  }

  static auto& name(const tool_ref& of) { return of.name_; }
  static auto& own(const tool_ref& of) { return of.own_; }
  static auto& chosen(const troupe::llm& of) { return of.chosen_; }
  static auto& steps(const troupe::body& of) { return of.steps_; }
  static auto& text(const expression& of) { return of.text_; }
  static auto& function(const expression& of) { return of.function_; }
  static auto& settings(const troupe::place& of) { return of.settings_; }
  static auto& owned(const troupe::place& of) { return of.owned_; }
};

} // namespace troupe::core
