#pragma once

// The providers that the cases of this folder run on.
//
// An entry is a provider's name, and after a dash how it is varied: `bare` is
// without namespaces, `abiN` caps Landlock, `user` is unprivileged, and
// `remote` is over TCP. `remote` alone is a `troupe serve` of `local`, and
// `adapter` is the provider of tests/adapted_troupe.cpp.

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "tests/support/requirement.hpp"

namespace troupe::core::test {

using provider_list = std::vector<std::string>;

/// Gives the list of a case that is about these providers themselves.
template <class... Names>
provider_list only(const Names*... names) {
  return {names...};
}

/// Each of these runs against its fake in tests/fakes, or under tests/live
/// against the real service.
inline const provider_list hosted_providers{
    "e2b", "novita", "daytona", "flyio", "agentcore", "modal", "tenki"};

inline bool is_hosted(std::string_view provider) {
  return std::ranges::find(hosted_providers, provider) !=
         hosted_providers.end();
}

inline provider_list hosted_and(provider_list others) {
  others.insert(others.end(), hosted_providers.begin(), hosted_providers.end());
  return others;
}

/// The conformance suite is the cases that run on all of these.
inline const auto all_providers =
    hosted_and({"local", "local-bare", "subprocess", "inplace", "sandlock",
                "sandlock-bare", "sandlock-abi2", "sandlock-abi4",
                "sandlock-user", "docker", "docker-remote", "podman",
                "container", "ssh", "adapter", "remote", "kubernetes"});

inline const provider_list container_engines{"docker", "docker-remote",
                                             "podman"};

/// Gives the list of a case about code that providers share: one provider for
/// each path through that code. A live service or a cluster has an image that
/// no representative has, so the one that TROUPE_TEST_PROVIDER names is added.
inline provider_list representatives(provider_list chosen) {
  if (const auto named = suite_variable("TROUPE_TEST_PROVIDER");
      !named.empty() && std::ranges::find(chosen, named) == chosen.end())
    chosen.push_back(named);
  return chosen;
}

/// A command is run by the guest, or by the shell adapter. The guest does so
/// in namespaces, without them, under Landlock, in a container, on another
/// machine and behind a server. The adapter does so with BusyBox, and with
/// GNU's tools on a service that takes calls together or one at a time.
inline const auto command_mechanisms =
    representatives({"local", "local-bare", "sandlock-bare", "docker", "ssh",
                     "remote", "adapter", "e2b", "agentcore"});

/// A file call is served by the guest, or by the shell adapter. The guest does
/// so with the workspace mounted, with it mapped, under the strictest seccomp
/// filter and behind a server. The adapter does so with BusyBox or GNU's tools.
inline const auto file_mechanisms = representatives(
    {"local", "local-bare", "sandlock-abi2", "remote", "adapter", "e2b"});

/// A project is copied straight into the workspace, which another user or a
/// container may then write. Or it is sent to a guest or to the shell adapter.
inline const auto transfer_mechanisms = representatives(
    {"local", "sandlock-user", "docker", "ssh", "adapter", "e2b"});

/// What a provider cannot do. docs/providers.md has the same table, with the
/// limit that forces each gap. A gap that closes fails its test until it is
/// struck out.
enum class gap : std::uint8_t {
  mounted_workspace,
  shielded_caller,
  end_with_the_run,
  terminal
};

inline bool lacks(std::string_view provider, gap which) {
  if (which == gap::end_with_the_run)
    return provider == "remote";
  if (which == gap::terminal && provider == "sandlock-bare")
    return true;
  if (which == gap::shielded_caller || which == gap::terminal)
    return provider == "adapter" || is_hosted(provider);
  return provider.ends_with("-bare") || provider == "inplace" ||
         provider == "ssh" || provider == "adapter" || provider == "novita" ||
         provider == "agentcore" || provider == "tenki";
}

} // namespace troupe::core::test
