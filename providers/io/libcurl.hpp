#pragma once

// The functions of libcurl that troupe calls.

#include <curl/curl.h>

#include "providers/io/lazy_library.hpp"

#ifdef TROUPE_LIBCURL
namespace troupe::core {

TROUPE_LATE(TROUPE_LIBCURL, curl_easy_cleanup);
TROUPE_LATE(TROUPE_LIBCURL, curl_easy_escape);
TROUPE_LATE(TROUPE_LIBCURL, curl_easy_getinfo);
TROUPE_LATE(TROUPE_LIBCURL, curl_easy_init);
TROUPE_LATE(TROUPE_LIBCURL, curl_easy_perform);
TROUPE_LATE(TROUPE_LIBCURL, curl_easy_setopt);
TROUPE_LATE(TROUPE_LIBCURL, curl_easy_strerror);
TROUPE_LATE(TROUPE_LIBCURL, curl_easy_unescape);
TROUPE_LATE(TROUPE_LIBCURL, curl_free);
TROUPE_LATE(TROUPE_LIBCURL, curl_getdate);
TROUPE_LATE(TROUPE_LIBCURL, curl_global_cleanup);
TROUPE_LATE(TROUPE_LIBCURL, curl_global_init);
TROUPE_LATE(TROUPE_LIBCURL, curl_multi_add_handle);
TROUPE_LATE(TROUPE_LIBCURL, curl_multi_cleanup);
TROUPE_LATE(TROUPE_LIBCURL, curl_multi_info_read);
TROUPE_LATE(TROUPE_LIBCURL, curl_multi_init);
TROUPE_LATE(TROUPE_LIBCURL, curl_multi_remove_handle);
TROUPE_LATE(TROUPE_LIBCURL, curl_multi_setopt);
TROUPE_LATE(TROUPE_LIBCURL, curl_multi_socket_action);
TROUPE_LATE(TROUPE_LIBCURL, curl_share_cleanup);
TROUPE_LATE(TROUPE_LIBCURL, curl_share_init);
TROUPE_LATE(TROUPE_LIBCURL, curl_share_setopt);
TROUPE_LATE(TROUPE_LIBCURL, curl_slist_append);
TROUPE_LATE(TROUPE_LIBCURL, curl_slist_free_all);
TROUPE_LATE(TROUPE_LIBCURL, curl_url);
TROUPE_LATE(TROUPE_LIBCURL, curl_url_cleanup);
TROUPE_LATE(TROUPE_LIBCURL, curl_url_get);
TROUPE_LATE(TROUPE_LIBCURL, curl_url_set);
TROUPE_LATE(TROUPE_LIBCURL, curl_version_info);

} // namespace troupe::core
#endif

namespace troupe::core::io {

/// Finds a function of a library that libcurl has loaded, or gives null.
inline void* symbol_beside_libcurl(const char* name) {
#ifdef TROUPE_LIBCURL
  void* const loaded = ::dlopen(TROUPE_LIBCURL, RTLD_LAZY | RTLD_NODELETE);
  return loaded != nullptr ? ::dlsym(loaded, name) : nullptr;
#else
  return ::dlsym(RTLD_DEFAULT, name);
#endif
}

} // namespace troupe::core::io
