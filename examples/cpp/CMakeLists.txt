# Builds against an installed troupe: cmake -S examples/cpp -B build/examples
cmake_minimum_required(VERSION 3.22)
project(troupe_examples LANGUAGES CXX)

if(NOT TARGET troupe::troupe)
  find_package(troupe REQUIRED)
endif()

foreach(name shortest own_provider service)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE troupe::troupe)
endforeach()
