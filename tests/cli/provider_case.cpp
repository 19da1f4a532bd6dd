#include "tests/cli/provider_case.hpp"

namespace troupe::core::test {

provider_cases::provider_cases(const char* name, const char* file,
                               std::size_t line, const provider_list& providers,
                               const std::vector<requirement>& others,
                               void (*body)(const std::string& provider)) {
  namespace unit_test = boost::unit_test;
  // Boost.Test owns the units that are added to its tree.
  auto* suite = new unit_test::test_suite{name, file, line};
  for (const auto& provider : providers) {
    auto* one = unit_test::make_test_case([body, provider] { body(provider); },
                                          provider, file, line);
    one->p_decorators.value.push_back(needs_provider(provider).clone());
    for (const auto& other : others)
      one->p_decorators.value.push_back(other.clone());
    suite->add(one);
  }
  unit_test::framework::current_auto_test_suite().add(suite);
}

bool suite_is_live() {
  return !suite_variable("TROUPE_TEST_LIVE").empty();
}

requirement needs_provider(const std::string& provider) {
  const auto name = provider.substr(0, provider.find('-'));
  // Only `./dev test kubernetes` starts a cluster, and it names the provider.
  if (name == "kubernetes") {
    const auto cluster = needs_variable("TROUPE_TEST_CLUSTER");
    return suite_variable("TROUPE_TEST_PROVIDER") == name
               ? cluster
               : cluster.optional_in_ci();
  }
  if (name == "ssh")
    return needs_services("ssh_config");
  if (name == "podman")
    return needs_services("containers.conf");
  if (name == "docker" || name == "container" || name == "adapter")
    return needs_services("docker.sock");
  return requirement{[name]() -> std::string {
    if (!is_hosted(name))
      return {};
    if (suite_is_live())
      return suite_variable("TROUPE_TEST_PROVIDER") == name
                 ? ""
                 : "another service is being tested live";
    const auto missing = needs_services().missing();
    // The gRPC fakes import their vendors' packages.
    return missing.empty() && (name == "modal" || name == "tenki")
               ? needs_variable("TROUPE_TEST_PYTHON").missing()
               : missing;
  }};
}

requirement not_live() {
  return requirement{
      [] { return suite_is_live() ? "it cannot see into a live service" : ""; }}
      .optional_in_ci();
}

} // namespace troupe::core::test
