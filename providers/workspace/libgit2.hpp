#pragma once

// The functions of libgit2 that troupe calls. None reads a repository's
// configuration, so no repository can make troupe run a program.

#include <memory>

#include <git2.h>

#include "providers/io/lazy_library.hpp"

#ifdef TROUPE_LIBGIT2
namespace troupe::core {

TROUPE_LATE(TROUPE_LIBGIT2, git_blob_create_from_buffer);
TROUPE_LATE(TROUPE_LIBGIT2, git_diff_buffers);
TROUPE_LATE(TROUPE_LIBGIT2, git_diff_free);
TROUPE_LATE(TROUPE_LIBGIT2, git_diff_index_to_index);
TROUPE_LATE(TROUPE_LIBGIT2, git_diff_print);
TROUPE_LATE(TROUPE_LIBGIT2, git_error_last);
TROUPE_LATE(TROUPE_LIBGIT2, git_index_add);
TROUPE_LATE(TROUPE_LIBGIT2, git_index_free);
TROUPE_LATE(TROUPE_LIBGIT2, git_index_get_byindex);
TROUPE_LATE(TROUPE_LIBGIT2, git_index_new);
TROUPE_LATE(TROUPE_LIBGIT2, git_index_open);
TROUPE_LATE(TROUPE_LIBGIT2, git_libgit2_init);
TROUPE_LATE(TROUPE_LIBGIT2, git_merge_file);
TROUPE_LATE(TROUPE_LIBGIT2, git_merge_file_result_free);
TROUPE_LATE(TROUPE_LIBGIT2, git_oid_equal);
TROUPE_LATE(TROUPE_LIBGIT2, git_repository_free);
TROUPE_LATE(TROUPE_LIBGIT2, git_repository_init);

} // namespace troupe::core
#endif

namespace troupe::core {

template <class T>
using owned = std::unique_ptr<T, void (*)(T*)>;

/// Starts libgit2 once, and leaves it running, since each start loads all of
/// the system's CA certificates.
struct libgit2_scope {
  libgit2_scope() {
    [[maybe_unused]] static const int users = git_libgit2_init();
  }
};

} // namespace troupe::core
