foreach(program host_latency embedded)
  add_executable(${program} ${program}.cpp)
  troupe_target(${program})
  target_link_libraries(${program} PRIVATE troupe::troupe)
endforeach()

# `floor` is linked statically, so that it runs in any container.
add_executable(floor floor.cpp)
troupe_warnings(floor)
target_link_options(floor PRIVATE -static)

# These two use none of troupe's libraries.
find_package(simdjson REQUIRED)
foreach(program bare_client stream_server)
  add_executable(${program} ${program}.cpp)
  troupe_warnings(${program})
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${program} PRIVATE fmt::fmt)
endforeach()
target_link_libraries(bare_client PRIVATE CURL::libcurl simdjson::simdjson)

add_custom_target(benchmarks DEPENDS troupe host_latency embedded floor bare_client stream_server)

find_package(benchmark QUIET)
if(benchmark_FOUND)
  add_executable(inner_paths inner_paths.cpp)
  troupe_target(inner_paths)
  target_link_libraries(inner_paths PRIVATE troupe_actors benchmark::benchmark_main)
  add_dependencies(benchmarks inner_paths)
endif()
