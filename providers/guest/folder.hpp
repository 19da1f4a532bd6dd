#pragma once

// Works on folders by descriptor, never through a link. The host uses these
// functions too.

#include "messages/values/result.hpp"
#include "providers/io/descriptor.hpp"

namespace troupe::core::guest {

/// Makes an error about `path` from `errno`.
tl::unexpected<error> fail_on(std::string_view path);

/// Lists the names in a folder, each with whether it is itself a folder.
std::vector<std::pair<std::string, bool>> entries_of(const descriptor& folder);

/// Opens a folder for `entries_of`, unless `name` is a link.
descriptor open_folder(int parent, const std::string& name);

/// Makes a folder and those above it, as far as it can.
void make_folders(const std::string& path);

/// Deletes a file, or a folder and all in it, read-only parts included.
void remove_tree(int parent, const std::string& name);

} // namespace troupe::core::guest
