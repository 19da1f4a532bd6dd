# Defines a target for each of the small libraries that troupe links, for this tree and for the
# installed package.
find_package(PkgConfig REQUIRED)
find_package(simdjson REQUIRED)
# Nettle is under the LGPL, so it is always a shared library.
pkg_check_modules(nettle REQUIRED QUIET IMPORTED_TARGET nettle)

# Defines troupe::NAME from a module of pkg-config. A target with the property
# TROUPE_LINKS_ARCHIVES gets static archives where they exist, since each shared library slows a
# program's start. Others get the shared library, since an archive may not link into a plug-in.
function(troupe_import name module)
  if(TARGET troupe::${name})
    return()
  endif()
  set(found troupe_${name})
  pkg_check_modules(${found} REQUIRED QUIET IMPORTED_TARGET GLOBAL ${module})
  set(archives)
  # Newer versions of RE2 need Abseil's libraries too.
  foreach(library IN LISTS ${found}_STATIC_LIBRARIES)
    if(library MATCHES "^(${name}|absl_)")
      find_library(TROUPE_${library}_ARCHIVE NAMES lib${library}.a ${library}
        HINTS ${${found}_LIBRARY_DIRS} REQUIRED)
      string(APPEND archives ",${TROUPE_${library}_ARCHIVE}")
    endif()
  endforeach()
  set(is_static "$<BOOL:$<TARGET_PROPERTY:TROUPE_LINKS_ARCHIVES>>")
  add_library(troupe::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(troupe::${name} INTERFACE ${${found}_INCLUDE_DIRS})
  target_link_libraries(troupe::${name} INTERFACE
    "$<${is_static}:-Wl,--start-group${archives},--end-group>"
    "$<$<NOT:${is_static}>:PkgConfig::${found}>")
endfunction()

troupe_import(pcre2-8 libpcre2-8)
troupe_import(re2 re2)
troupe_import(utf8proc libutf8proc)
troupe_import(yaml-cpp yaml-cpp)
