#pragma once

// Every way of hosting a sandbox that the conformance suite runs against.

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace troupe::core::test {

/// Each runs against its fake in tests/fakes, or by tests/live its service.
inline constexpr std::array<const char*, 7> hosted_places{
    "e2b", "novita", "daytona", "flyio", "agentcore", "modal", "tenki"};

constexpr bool is_hosted(std::string_view place) {
  return std::ranges::find(hosted_places, place) != hosted_places.end();
}

template <class... Names>
constexpr auto hosted_and(const Names*... others) {
  std::array<const char*, sizeof...(others) + hosted_places.size()> all{
      others...};
  std::ranges::copy(hosted_places, all.begin() + sizeof...(others));
  return all;
}

/// A provider's name, and after a dash how it is varied: `bare` is without
/// namespaces, `abiN` caps Landlock, `user` is unprivileged, `remote` is over
/// TCP. `remote` alone is a `troupe serve` of `local`.
inline constexpr auto places =
    hosted_and("local", "local-bare", "subprocess", "inplace", "sandlock",
               "sandlock-bare", "sandlock-abi2", "sandlock-abi4",
               "sandlock-user", "docker", "docker-remote", "podman",
               "container", "ssh", "adapter", "remote", "kubernetes");

/// One of each way in which files travel, for what `inplace` refuses at load.
inline constexpr auto seedable_places =
    hosted_and("local", "sandlock-user", "docker", "docker-remote", "podman",
               "ssh", "adapter", "kubernetes");

inline constexpr std::array<const char*, 3> engines{"docker", "docker-remote",
                                                    "podman"};

inline constexpr std::array<const char*, 5> confined_places{
    "sandlock", "sandlock-bare", "sandlock-abi2", "sandlock-abi4",
    "sandlock-user"};

/// What a place cannot do; docs/providers.md has the same table, with the limit
/// that forces each. A gap that closes fails its test until it is struck out.
enum class gap : std::uint8_t {
  mounted_workspace,
  shielded_caller,
  end_with_the_run
};

constexpr bool lacks(std::string_view place, gap which) {
  if (which == gap::end_with_the_run)
    return place == "remote";
  if (which == gap::shielded_caller)
    return place == "adapter" || is_hosted(place);
  return place.ends_with("-bare") || place == "inplace" || place == "ssh" ||
         place == "adapter" || place == "novita" || place == "agentcore" ||
         place == "tenki";
}

} // namespace troupe::core::test
