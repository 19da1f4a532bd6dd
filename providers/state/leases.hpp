#pragma once

// A lease records a sandbox that may exist. Each lease is two files in one
// folder:
//
//   NAME.json   the sandbox and how to remove it, written before it is created
//   NAME.line   a named pipe that the owner and the watchdog hold open
//
// A pipe that nobody holds marks an orphan, which the command calls a stray. A
// byte written to the pipe asks for a release. So no process id is ever trusted
// or signalled. Every function here blocks. providers/reclaim_lease.hpp acts on
// leases.

#include <filesystem>
#include <map>

#include "messages/values/result.hpp"
#include "providers/io/descriptor.hpp"

namespace troupe::core {

inline constexpr std::uint64_t lease_format_version = 1;

/// This variable marks the processes of a sandbox that has no container to hold
/// them.
inline constexpr const char* sandbox_variable = "TROUPE_SANDBOX";

struct lease {
  std::string sandbox;
  std::string run;
  std::string provider;
  std::string description;
  std::string project; ///< The user's folder that the sandbox works on, if any.
  std::string machine = name_of_this_machine();
  /// The owner's process id, which is only ever displayed.
  std::uint64_t owner = static_cast<std::uint64_t>(::getpid());
  std::time_t created = std::time(nullptr);
  /// A command that removes the sandbox, and is safe to repeat.
  std::vector<std::string> remove;
  /// The variables that point `remove` at the right engine. Empty text means
  /// unset.
  std::map<std::string, std::string> environment;
  /// The sandbox's temporary files and folders.
  std::vector<std::string> leftovers;
  /// True if an application's own provider made the sandbox. Only that
  /// application can remove it.
  bool foreign = false;
  /// The label by which a hosted service knows the sandbox. troupe removes such
  /// a sandbox by asking the service, and `remove` is only for the watchdog.
  std::string label;
  /// The service's id. It is empty until the service has certainly made exactly
  /// one sandbox.
  std::string remote_id;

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

/// Makes and opens the lease's pipe. The pipe comes before the record, so that
/// a record with no holder is certainly an orphan's.
result<descriptor> open_lease(const lease_files& files);

/// Writes the lease's record. On failure, deletes the pipe too.
result<void> record_lease(const lease_files& files, const lease& terms);

/// Rewrites the record and ignores failure, so the terms that were written
/// first must be enough to remove the sandbox.
void amend_lease(const lease_files& files, const lease& terms);

/// Opens the writing end of a lease's pipe. The result is empty if nobody holds
/// the pipe.
descriptor line_to_holders(const lease_files& files);

/// A lease as another process finds it.
struct found_lease {
  enum class standing : std::uint8_t {
    live,
    stray,
    /// The lease is from another machine that shares the folder, so its pipe
    /// says nothing here.
    elsewhere,
    unreadable,
  };

  lease_files files;
  lease terms;
  standing is = standing::stray;
  std::string problem; ///< Why the lease is unreadable.
  /// False if only a hosted service's list shows the sandbox.
  bool is_recorded = true;
};

std::string_view to_string(found_lease::standing is);

/// Returns the leases in order of name, which is the order of their runs.
std::vector<found_lease> list_leases(const std::filesystem::path& folder);

} // namespace troupe::core
