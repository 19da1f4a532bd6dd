#pragma once

// The record of each sandbox that may exist, in one folder:
//
//   NAME.json   what it is and how to remove it, written before it is created
//   NAME.line   a named pipe, held open by its owner and by its keeper
//
// A pipe that nobody holds marks a stray, and a byte written to it asks for a
// release. So no process id is ever trusted or signalled. All of this blocks.

#include <filesystem>
#include <map>

#include "messages/values/result.hpp"
#include "providers/io/descriptor.hpp"

namespace troupe::core {

inline constexpr std::uint64_t lease_format_version = 1;

/// Marks the processes of a sandbox that has no container to hold them.
inline constexpr const char* sandbox_variable = "TROUPE_SANDBOX";

struct lease {
  std::string sandbox;
  std::string run;
  std::string provider;
  std::string description;
  std::string project; ///< A folder of the user's that it works on, if any.
  std::string machine = name_of_this_machine();
  std::uint64_t owner = static_cast<std::uint64_t>(::getpid()); ///< Only shown.
  std::time_t created = std::time(nullptr);
  std::vector<std::string> remove; ///< A command that is safe to repeat.
  /// What points that command at the right engine. Empty text means unset.
  std::map<std::string, std::string> environment;
  std::vector<std::string> leftovers; ///< Its own temporary files and folders.
  /// Only the application whose provider made it can remove it.
  bool foreign = false;
  /// What a hosted service knows it by. Such a sandbox is removed by asking
  /// the service, and `remove` is only for its keeper.
  std::string label;
  std::string remote_id; ///< Empty until the service has surely made just one.

  static std::string name_of_this_machine();
};

struct lease_files {
  lease_files(const std::filesystem::path& folder, const std::string& sandbox)
      : record(folder / (sandbox + ".json")),
        line(folder / (sandbox + ".line")) {}

  void remove() const;

  std::filesystem::path record;
  std::filesystem::path line;
};

/// Makes the pipe to hold. It comes first, so that a record without a holder is
/// truly a stray.
result<descriptor> open_lease(const lease_files& files);

/// On failure, deletes the pipe too.
result<void> record_lease(const lease_files& files, const lease& terms);

/// Does its best: the terms that were written first must be enough.
void amend_lease(const lease_files& files, const lease& terms);

/// The writing end of a lease's pipe; empty if nobody holds it.
descriptor line_to_holders(const lease_files& files);

struct found_lease {
  enum class standing : std::uint8_t {
    live,
    stray,
    elsewhere, ///< Another machine shares the folder, and its pipes are its
               ///< own.
    unreadable,
  };

  lease_files files;
  lease terms;
  standing is = standing::stray;
  std::string problem;     ///< Why it is unreadable.
  bool is_recorded = true; ///< If not, a hosted service has listed it.
};

std::string_view to_string(found_lease::standing is);

/// In the order of their names, which is that of their runs.
std::vector<found_lease> list_leases(const std::filesystem::path& folder);

} // namespace troupe::core
