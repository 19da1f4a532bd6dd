# A project of its own, which `run` builds: libFuzzer needs clang, and the
# parsers need neither CAF, curl nor the guest.
cmake_minimum_required(VERSION 3.22)
project(troupe_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
get_filename_component(root ../.. ABSOLUTE)

find_package(Boost REQUIRED CONFIG)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tl-expected REQUIRED)
find_package(ZLIB REQUIRED)
include("${root}/cmake/Libraries.cmake")

include_directories("${root}")
link_libraries(Boost::headers fmt::fmt nlohmann_json::nlohmann_json tl::expected
  troupe::utf8proc PkgConfig::nettle simdjson::simdjson ZLIB::ZLIB)
# The assertions see what ASan cannot, such as `back()` of an empty string.
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_compile_options(-O1 -gline-tables-only -fno-omit-frame-pointer
  -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=fuzzer,address,undefined)

function(sources_in folder result)
  list(TRANSFORM ARGN REPLACE "(.+)" "${root}/${folder}/\\1.cpp")
  set(${result} ${${result}} ${ARGN} PARENT_SCOPE)
endfunction()

file(GLOB shared "${root}/messages/values/*.cpp" "${root}/messages/text/*.cpp")
add_library(values STATIC ${shared})
target_precompile_headers(values PRIVATE
  <fmt/format.h> "${root}/messages/values/context.hpp")

sources_in(flows csv csv)
sources_in(providers/sandboxes guest_frames guest_link)
sources_in(providers/journal journal journal_lines line_codec secrets)
sources_in(providers/network proxy_request proxy_request proxy_response)
sources_in(providers/models model_streams
  chat_reply chat_request messages_reply messages_request
  owned_request reply_reader request_common responses_reply responses_request
  server_errors encoding_cache event_pattern fit_message json_view request_body vendors)
sources_in(flows templates
  condition embedded_json lookup shell_template text_template)

foreach(target csv guest_frames journal model_streams proxy_request templates)
  add_executable(${target} ${target}.cpp ${${target}})
  target_link_libraries(${target} PRIVATE values)
  target_precompile_headers(${target} REUSE_FROM values)
endforeach()
