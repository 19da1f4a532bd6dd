#include "providers/sandboxes/hosted/owner_labels.hpp"

#include <random>

#include <fmt/format.h>

#include "messages/text/checksum.hpp"
#include "providers/io/host_files.hpp"
#include "providers/state/leases.hpp"

namespace troupe::core::hosted {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t owner_size = 15;
constexpr std::size_t label_size = 32;

std::string random_digits() {
  return fmt::format("{:08x}", std::random_device{}());
}

/// The record is a symbolic link, since exactly one of several processes that
/// make a link at once succeeds, and a link is never half written.
fs::path record_of(const fs::path& leases, const std::string& service) {
  return leases.parent_path() / "services" / service;
}

} // namespace

std::optional<std::string> recorded_owner(const fs::path& leases,
                                          const std::string& service) {
  std::error_code missing;
  const auto seed = fs::read_symlink(record_of(leases, service), missing);
  if (missing)
    return std::nullopt;
  // A copy of the state folder, here or on another machine, has other leases,
  // so it must be another owner.
  const auto identity = seed.string() + lease::name_of_this_machine() +
                        fs::canonical(leases.parent_path(), missing).string();
  return fmt::format("troupe-{:08x}", crc32_of(identity));
}

std::string owner_for(const fs::path& leases, const std::string& service) {
  static const auto of_this_process = "troupe-" + random_digits();
  if (leases.empty())
    return of_this_process;
  const auto record = record_of(leases, service);
  make_private_folders(record.parent_path());
  std::error_code taken;
  fs::create_symlink(random_digits(), record, taken);
  return recorded_owner(leases, service).value_or(of_this_process);
}

std::string new_label(const std::string& owner) {
  return owner + "-" + random_digits() + random_digits();
}

std::string owner_in(const std::string& label) {
  return label.substr(0, owner_size);
}

bool is_label_of(const std::string& owner, const std::string& label) {
  return label.size() == label_size && label.starts_with(owner + "-");
}

} // namespace troupe::core::hosted
