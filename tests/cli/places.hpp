#pragma once

// Every way of hosting a sandbox that the conformance suite runs against.

#include <array>
#include <string_view>

namespace troupe::core::test {

/// A provider's name, and after a dash how it is varied: `bare` is without
/// namespaces, `abiN` caps Landlock, `user` is unprivileged, `remote` is over
/// TCP.
inline constexpr std::array<const char*, 15> places{
    "local",         "local-bare",    "subprocess",    "inplace",
    "sandlock",      "sandlock-bare", "sandlock-abi2", "sandlock-abi4",
    "sandlock-user", "docker",        "docker-remote", "podman",
    "container",     "ssh",           "adapter"};

/// One of each way in which files travel, for what `inplace` refuses at load.
inline constexpr std::array<const char*, 7> seedable_places{
    "local",  "sandlock-user", "docker", "docker-remote",
    "podman", "ssh",           "adapter"};

inline constexpr std::array<const char*, 3> engines{"docker", "docker-remote",
                                                    "podman"};

inline constexpr std::array<const char*, 5> confined_places{
    "sandlock", "sandlock-bare", "sandlock-abi2", "sandlock-abi4",
    "sandlock-user"};

/// What a place cannot do; docs/sandboxes.md has the same table, with the limit
/// that forces each. A gap that closes fails its test until it is struck out.
enum class gap : std::uint8_t { mounted_workspace, shielded_caller };

constexpr bool lacks(std::string_view place, gap which) {
  if (which == gap::shielded_caller)
    return place == "adapter";
  return place.ends_with("-bare") || place == "inplace" || place == "ssh" ||
         place == "adapter";
}

} // namespace troupe::core::test
