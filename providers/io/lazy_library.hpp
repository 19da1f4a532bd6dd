#pragma once

// libcurl and libgit2 bring some forty libraries with them, and loading those
// takes longer than a whole small run. So each is loaded when first called.

#include <stdexcept>
#include <string>

#include <dlfcn.h>

namespace troupe::core::io {

/// Loads `library`, which is then never unloaded, and finds a symbol in it.
/// Throws if the library is not installed. Loading blocks, so an actor must not
/// cause this call.
inline void* symbol_in(const char* library, const char* name) {
  void* const loaded = ::dlopen(library, RTLD_LAZY | RTLD_NODELETE);
  void* const found = loaded != nullptr ? ::dlsym(loaded, name) : nullptr;
  if (found == nullptr)
    throw std::runtime_error{std::string{"this needs "} + library +
                             ", which cannot be loaded: " + ::dlerror()};
  return found;
}

/// Stands in for a C function, in calls and as a pointer.
template <class Pointer>
struct lazy_function {
  Pointer (*find)();

  operator Pointer() const { return find(); }
};

} // namespace troupe::core::io

/// Declares a lazy `name` that hides the C function of that name in the
/// enclosing namespace.
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared.
#define TROUPE_LATE(library, name)                                             \
  inline constexpr io::lazy_function<decltype(&::name)> name {                 \
    [] {                                                                       \
      static void* const found = io::symbol_in(library, #name);                \
      return reinterpret_cast<decltype(&::name)>(found);                       \
    }                                                                          \
  }
// NOLINTEND(bugprone-macro-parentheses)
