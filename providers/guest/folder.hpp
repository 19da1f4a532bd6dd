#pragma once

// Folders by descriptor, never through a link. The host uses this too.

#include "messages/values/result.hpp"
#include "providers/io/descriptor.hpp"

namespace troupe::core::guest {

/// Says what `errno` says, about `path`.
tl::unexpected<error> fail_on(std::string_view path);

/// The names in a folder, and whether each is itself a folder.
std::vector<std::pair<std::string, bool>> entries_of(const descriptor& folder);

/// Opens a folder for `entries_of`, unless `name` is a link.
descriptor open_folder(int parent, const std::string& name);

/// Deletes a file, or a folder and all in it, read-only parts included.
void remove_tree(int parent, const std::string& name);

} // namespace troupe::core::guest
