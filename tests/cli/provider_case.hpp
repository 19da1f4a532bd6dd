#pragma once

#include "tests/cli/provider_lists.hpp"

/// Defines a case named `name/PROVIDER` for each of `providers`. Its body is a
/// member of a new `fixture` on which `use(provider)` has been called. The case
/// is skipped where the provider, or a requirement listed last, is missing.
// NOLINTBEGIN(bugprone-macro-parentheses): `fixture` names a base class.
#define PROVIDER_TEST_CASE(name, fixture, providers, ...)                      \
  struct name##_case : fixture {                                               \
    void test_method(const std::string& provider);                             \
  };                                                                           \
  const ::troupe::core::test::provider_cases name##_cases{                     \
      #name,                                                                   \
      __FILE__,                                                                \
      __LINE__,                                                                \
      providers,                                                               \
      {__VA_ARGS__},                                                           \
      [](const std::string& provider) {                                        \
        name##_case one;                                                       \
        one.use(provider);                                                     \
        one.test_method(provider);                                             \
      }};                                                                      \
  void name##_case::test_method([[maybe_unused]] const std::string& provider)
// NOLINTEND(bugprone-macro-parentheses)

namespace troupe::core::test {

/// Registers the cases of one PROVIDER_TEST_CASE with Boost.Test.
struct provider_cases {
  provider_cases(const char* name, const char* file, std::size_t line,
                 const provider_list& providers,
                 const std::vector<requirement>& others,
                 void (*body)(const std::string& provider));
};

/// Whether tests/live has pointed the hosted providers at their real services.
bool suite_is_live();

/// The case needs whatever this entry of a `provider_list` runs on.
requirement needs_provider(const std::string& provider);

/// The case watches a sandbox's processes from outside, or injects a fault,
/// which a live service does not allow.
requirement not_live();

} // namespace troupe::core::test
