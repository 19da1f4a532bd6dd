# Defines a target for each of the small libraries that troupe links, for this tree and for the
# installed package. A static archive is preferred, since each shared library slows a program's start.
function(troupe_import name header)
  if(NOT TARGET troupe::${name})
    find_library(TROUPE_${name}_LIBRARY NAMES lib${name}.a ${name} REQUIRED)
    find_path(TROUPE_${name}_INCLUDE ${header} REQUIRED)
    add_library(troupe::${name} UNKNOWN IMPORTED)
    set_target_properties(troupe::${name} PROPERTIES
      IMPORTED_LOCATION "${TROUPE_${name}_LIBRARY}"
      INTERFACE_INCLUDE_DIRECTORIES "${TROUPE_${name}_INCLUDE}")
  endif()
endfunction()

troupe_import(pcre2-8 pcre2.h)
troupe_import(utf8proc utf8proc.h)

find_package(PkgConfig REQUIRED)
find_package(simdjson REQUIRED)
# Nettle is under the LGPL, so it stays a shared library.
pkg_check_modules(nettle REQUIRED QUIET IMPORTED_TARGET nettle)

# Newer versions of RE2 need Abseil's libraries too, which pkg-config lists.
if(NOT TARGET troupe::re2)
  pkg_check_modules(re2 REQUIRED QUIET re2)
  add_library(troupe::re2 INTERFACE IMPORTED)
  set(re2_archives)
  foreach(name IN LISTS re2_STATIC_LIBRARIES)
    if(name MATCHES "^(re2|absl_)")
      find_library(TROUPE_${name}_LIBRARY NAMES lib${name}.a HINTS ${re2_LIBRARY_DIRS} REQUIRED)
      list(APPEND re2_archives "${TROUPE_${name}_LIBRARY}")
    endif()
  endforeach()
  list(JOIN re2_archives "," re2_archives)
  set_target_properties(troupe::re2 PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${re2_INCLUDE_DIRS}"
    INTERFACE_LINK_LIBRARIES "-Wl,--start-group,${re2_archives},--end-group;-pthread")
endif()
