cmake_minimum_required(VERSION 3.22)
project(troupe VERSION 0.1.0 LANGUAGES CXX)

option(TROUPE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TROUPE_INSTALL "Make install and package rules" ${PROJECT_IS_TOP_LEVEL})
option(TROUPE_PYTHON "Build the Python module, with the nanobind of Python_EXECUTABLE" OFF)
option(TROUPE_WERROR "Treat warnings as errors" OFF)
option(TROUPE_UNITY "Compile several files at a time: faster, but not after a small edit" ON)
set(TROUPE_SANITIZE "" CACHE STRING "Sanitizers, as given to -fsanitize")
set(TROUPE_FIRST_TYPE_ID 3000 CACHE STRING "First of troupe's CAF type IDs")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
list(PREPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(cmake/Targets.cmake)
include(cmake/Unity.cmake)

find_program(CCACHE ccache)
if(CCACHE AND PROJECT_IS_TOP_LEVEL AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # ccache needs this sloppiness to cache files that use a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER
    env CCACHE_SLOPPINESS=pch_defines,time_macros "${CCACHE}")
endif()

if(NOT TARGET CAF::core) # A parent project may have found or built its own.
  find_package(CAF REQUIRED)
endif()
find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(tl-expected REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(libgit2 REQUIRED IMPORTED_TARGET libgit2)
find_library(seccomp_archive libseccomp.a REQUIRED)
find_package(Boost REQUIRED CONFIG)
pkg_check_modules(libuv REQUIRED IMPORTED_TARGET libuv)
include(cmake/Libraries.cmake)

file(GLOB guest_sources CONFIGURE_DEPENDS providers/guest/*.cpp)
add_executable(troupe-guest ${guest_sources})
troupe_warnings(troupe-guest)
# It is embedded from here, wherever a parent project puts its programs.
set_target_properties(troupe-guest PROPERTIES RUNTIME_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}>")
target_compile_options(troupe-guest PRIVATE -O2 -ffunction-sections -fdata-sections)
target_link_options(troupe-guest PRIVATE -static -s -Wl,--gc-sections)
target_link_libraries(troupe-guest PRIVATE tl::expected troupe::re2 "${seccomp_archive}" Threads::Threads)

include(cmake/RemoteProxy.cmake)

troupe_library(troupe_values messages/*/*.cpp)
target_link_libraries(troupe_values
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json tl::expected Threads::Threads
  PRIVATE $<BUILD_INTERFACE:Boost::headers> PkgConfig::nettle troupe::pcre2-8 troupe::utf8proc)

troupe_library(troupe_flows flows/*.cpp)
target_link_libraries(troupe_flows PUBLIC troupe_values)

troupe_library(troupe_providers
  providers/*.cpp providers/io/*.cpp providers/journal/*.cpp providers/mcp/*.cpp
  providers/models/*.cpp providers/models/*/*.cpp providers/sandboxes/*.cpp providers/sandboxes/*/*.cpp
  providers/network/*.cpp providers/state/*.cpp providers/tools/*.cpp providers/trace/*.cpp providers/workspace/*.cpp
  providers/guest/folder.cpp providers/guest/path_calls.cpp providers/guest/tree_chunks.cpp)
target_link_libraries(troupe_providers
  PUBLIC troupe_values PkgConfig::libuv CURL::libcurl PRIVATE $<BUILD_INTERFACE:Boost::headers> PkgConfig::libgit2 ZLIB::ZLIB)
target_link_libraries(troupe_providers PRIVATE simdjson::simdjson troupe::re2 ${CMAKE_DL_LIBS})
get_target_property(libcurl_file CURL::libcurl LOCATION)
list(GET libgit2_LINK_LIBRARIES 0 libgit2_file)
if(NOT SKBUILD) # A wheel carries only the libraries that it is linked to.
  troupe_load_late(troupe_providers TROUPE_LIBCURL "${libcurl_file}")
  troupe_load_late(troupe_providers TROUPE_LIBGIT2 "${libgit2_file}")
endif()
add_dependencies(troupe_providers troupe-guest troupe_remote_proxy)
set(guest_file "${PROJECT_BINARY_DIR}/troupe-guest")
set_source_files_properties(providers/io/guest_image.cpp PROPERTIES
  COMPILE_DEFINITIONS "TROUPE_GUEST_FILE=\"${guest_file}\";TROUPE_REMOTE_PROXY_FILE=\"${remote_proxy_file}\""
  OBJECT_DEPENDS "${guest_file};${remote_proxy_file}"
  SKIP_PRECOMPILE_HEADERS ON)

# Only headers, and none of ours shows them: the installed package needs no more.
find_path(protozero_folder protozero/pbf_reader.hpp REQUIRED)
target_include_directories(troupe_providers SYSTEM PRIVATE "${protozero_folder}")
find_path(valijson_folder valijson/validator.hpp REQUIRED)
target_include_directories(troupe_values SYSTEM PRIVATE "${valijson_folder}")

troupe_library(troupe_config config/*.cpp)
target_link_libraries(troupe_config PUBLIC troupe_flows troupe_providers PRIVATE troupe::yaml-cpp)
troupe_embed(troupe_config config/schema_shapes.json)

troupe_library(troupe_actors actors/*.cpp actors/*/*.cpp)
target_link_libraries(troupe_actors PUBLIC troupe_flows troupe_providers CAF::core)
target_compile_definitions(troupe_actors PUBLIC TROUPE_FIRST_TYPE_ID=${TROUPE_FIRST_TYPE_ID})

foreach(library troupe_flows troupe_providers troupe_config)
  troupe_precompile(${library})
endforeach()
troupe_precompile(troupe_actors <caf/all.hpp>)

troupe_library(troupe_runtime runtime/*.cpp)
target_link_libraries(troupe_runtime PUBLIC troupe_actors troupe_config)
troupe_precompile(troupe_runtime)

# The public API. Its users see include/ and nothing else of this tree.
troupe_library(troupe_api runtime/api/*.cpp)
troupe_precompile(troupe_api)
add_library(troupe::troupe ALIAS troupe_api)
set_target_properties(troupe_api PROPERTIES EXPORT_NAME troupe
  INTERFACE_INCLUDE_DIRECTORIES "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_link_libraries(troupe_api
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json tl::expected CAF::core
  PRIVATE troupe_runtime)
target_compile_definitions(troupe_api INTERFACE TROUPE_FIRST_TYPE_ID=${TROUPE_FIRST_TYPE_ID})

troupe_library(troupe_cli cli/*.cpp cli/*/*.cpp)
file(GLOB report_page CONFIGURE_DEPENDS cli/report/*.css cli/report/*.html cli/report/*.js)
troupe_embed(troupe_cli ${report_page} cli/starter/troupe.script cli/starter/troupe.yaml
  cli/usage/troupe.1.in)
troupe_precompile(troupe_cli)
target_compile_definitions(troupe_cli PRIVATE TROUPE_VERSION="${PROJECT_VERSION}")
target_link_libraries(troupe_cli PUBLIC troupe_runtime PRIVATE CLI11::CLI11)

foreach(library values flows providers config actors runtime api cli)
  troupe_unite(troupe_${library})
endforeach()

add_executable(troupe cli/main.cpp)
troupe_target(troupe)
target_link_libraries(troupe PRIVATE troupe_cli)
# Each library and relocation that is left out shortens the start.
target_link_options(troupe PRIVATE LINKER:--as-needed,--gc-sections,-O1)
set_target_properties(troupe troupe-guest PROPERTIES TROUPE_LINKS_ARCHIVES ON)
# Messages are freed by another thread than made them, which glibc's malloc is
# slow at. The library leaves this choice to its host.
find_library(TROUPE_MIMALLOC mimalloc)
if(TROUPE_MIMALLOC AND NOT TROUPE_SANITIZE)
  target_link_libraries(troupe PRIVATE ${TROUPE_MIMALLOC})
endif()

if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()

if(TROUPE_PYTHON)
  add_subdirectory(python)
endif()

if(TROUPE_INSTALL)
  include(cmake/Packaging.cmake)
endif()

if(TROUPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
