# Defines troupe::utf8proc, for this tree and for the installed package.
# The static archive is preferred, since each shared library slows a program's start.
if(NOT TARGET troupe::utf8proc)
  find_library(TROUPE_UTF8PROC_LIBRARY NAMES libutf8proc.a utf8proc REQUIRED)
  find_path(TROUPE_UTF8PROC_INCLUDE utf8proc.h REQUIRED)
  add_library(troupe::utf8proc UNKNOWN IMPORTED)
  set_target_properties(troupe::utf8proc PROPERTIES
    IMPORTED_LOCATION "${TROUPE_UTF8PROC_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${TROUPE_UTF8PROC_INCLUDE}")
endif()
