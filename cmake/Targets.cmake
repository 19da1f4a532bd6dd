# What every target of this project is compiled with.

# Sets the standard, include paths and warnings. The guest gets only these, since a
# sanitizer cannot be linked statically.
function(troupe_warnings target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>"
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
  # Designated initialisers leave fields out on purpose.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wno-missing-field-initializers
    $<$<BOOL:${TROUPE_WERROR}>:-Werror>)
  # GCC 12 reports overlaps and uninitialised reads that do not exist inside
  # std::string and std::variant (GCC bugs 105329 and 80635).
  target_compile_options(${target} PRIVATE
    "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized>")
endfunction()

if(TROUPE_SANITIZE)
  include(CheckLinkerFlag)
  check_linker_flag(CXX -fuse-ld=gold TROUPE_HAS_GOLD)
endif()

# Sets the warnings, and the sanitizers if any are asked for.
function(troupe_target target)
  troupe_warnings(${target})
  if(TROUPE_SANITIZE)
    target_compile_options(${target} PRIVATE
      -fsanitize=${TROUPE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    # Sanitizers add millions of pointers, which a position-independent program
    # relocates at each start, and which the usual linker is slow to lay out.
    target_link_options(${target} PRIVATE -fsanitize=${TROUPE_SANITIZE} -no-pie
      $<$<BOOL:${TROUPE_HAS_GOLD}>:-fuse-ld=gold>)
  endif()
endfunction()

# Precompiles the headers that nearly every file needs, and any others given.
function(troupe_precompile target)
  target_precompile_headers(${target} PRIVATE
    <chrono> <deque> <filesystem> <functional> <map> <memory> <optional>
    <unordered_map> <variant> <fmt/format.h> <tl/expected.hpp>
    "${PROJECT_SOURCE_DIR}/messages/values/value.hpp" ${ARGN})
endfunction()

# Defines a static library of the sources that the patterns match.
function(troupe_library target)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  list(FILTER sources EXCLUDE REGEX "/cli/main\\.cpp$")
  add_library(${target} STATIC ${sources})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  troupe_target(${target})
  # Lets position-independent code inline as freely as any other.
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
endfunction()

# Defines `macro` as the name by which a shared library is loaded, for
# providers/io/lazy_library.hpp. A static library has no such name, and is simply linked.
function(troupe_load_late target macro library)
  execute_process(COMMAND "${CMAKE_OBJDUMP}" -p "${library}" OUTPUT_VARIABLE facts ERROR_QUIET)
  if(facts MATCHES "SONAME +([^\n]+)")
    target_compile_definitions(${target} PRIVATE ${macro}="${CMAKE_MATCH_1}")
  endif()
endfunction()

# Makes NAME.inc of each file: its text as one string literal, to be included.
function(troupe_embed target)
  foreach(file IN LISTS ARGN)
    file(READ "${file}" text)
    get_filename_component(name "${file}" NAME)
    file(CONFIGURE OUTPUT "embedded/${name}.inc" CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  target_include_directories(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/embedded")
endfunction()
