find_package(Boost REQUIRED CONFIG COMPONENTS unit_test_framework)
find_package(rapidcheck REQUIRED)

troupe_library(test_support support/*.cpp)
target_compile_definitions(test_support PUBLIC BOOST_TEST_DYN_LINK)
target_link_libraries(test_support
  PUBLIC troupe_providers Boost::unit_test_framework rapidcheck)
troupe_precompile(test_support)
troupe_unite(test_support)

# Each layer has a test program of its own, so that the I/O layer's can be built
# without CAF.
function(troupe_suite name)
  cmake_parse_arguments(suite "SHARDED" "" "FOLDERS;LINK;PRECOMPILE" ${ARGN})
  list(TRANSFORM suite_FOLDERS APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${suite_FOLDERS})
  add_executable(${name} ${sources})
  troupe_target(${name})
  troupe_unite(${name} ACROSS_FOLDERS)
  troupe_precompile(${name} <boost/test/unit_test.hpp> ${suite_PRECOMPILE})
  target_link_libraries(${name} PRIVATE test_support ${suite_LINK})
  set(command $<TARGET_FILE:${name}> --report_level=short)
  if(suite_SHARDED)
    foreach(shard 1 2 3)
      add_test(NAME ${name}_${shard} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/with-services"
        env TROUPE_TEST_SHARD=${shard}/3 ${command})
      set_tests_properties(${name}_${shard} PROPERTIES TIMEOUT 3600 COST 1000)
    endforeach()
  else()
    add_test(NAME ${name} COMMAND ${command})
    set_tests_properties(${name} PROPERTIES TIMEOUT 3600)
  endif()
endfunction()

troupe_suite(cli_tests FOLDERS cli SHARDED) # The slowest to compile goes first.
troupe_suite(unit_tests FOLDERS cli/live config flows messages LINK troupe_cli)
troupe_suite(actor_tests FOLDERS actors LINK troupe_runtime PRECOMPILE <caf/all.hpp>)
troupe_suite(api_tests FOLDERS runtime/api LINK troupe::troupe)
add_dependencies(api_tests troupe)
target_compile_definitions(api_tests PRIVATE TROUPE_PROGRAM="$<TARGET_FILE:troupe>")
troupe_suite(model_tests FOLDERS providers/models/wire)
troupe_suite(io_tests FOLDERS providers/* LINK troupe::re2)
target_compile_definitions(io_tests PRIVATE TROUPE_SOURCE="${PROJECT_SOURCE_DIR}")
add_executable(adapted_troupe adapted_troupe.cpp)
troupe_target(adapted_troupe)
target_link_libraries(adapted_troupe PRIVATE troupe_cli)

# The guard must be built without sanitizers, since their start-up calls it. Only
# a sanitized command gets it, because no user installs that one.
add_library(scheduler_guard OBJECT scheduler_guard/scheduler_guard.cpp)
troupe_warnings(scheduler_guard)
target_compile_options(scheduler_guard PRIVATE -O1)
target_link_libraries(scheduler_guard PUBLIC ${CMAKE_DL_LIBS})
set(guarded api_tests adapted_troupe)
if(TROUPE_SANITIZE)
  list(APPEND guarded troupe)
endif()
foreach(program IN LISTS guarded)
  target_link_libraries(${program} PRIVATE scheduler_guard)
endforeach()

add_subdirectory(release)

# These programs see only the public headers.
add_subdirectory(../examples/cpp examples)
set(pages "${PROJECT_SOURCE_DIR}/docs/embedding.md" "${PROJECT_SOURCE_DIR}/docs/direct-calls.md"
  "${PROJECT_SOURCE_DIR}/README.md")
add_custom_command(OUTPUT snippets.cpp snippets.expected
  COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/snippets.py" snippets.cpp snippets.expected ${pages}
  DEPENDS snippets.py ${pages})
add_executable(snippets snippets.cpp)
target_link_libraries(snippets PRIVATE troupe::troupe)
set(programs shortest own_provider service snippets)
foreach(program IN LISTS programs)
  troupe_target(${program})
endforeach()
if(TROUPE_SANITIZE)
  set(sanitizer_flag -fsanitize=${TROUPE_SANITIZE})
endif()
if(TROUPE_INSTALL)
  add_test(NAME installed_package COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/installed"
    "${PROJECT_BINARY_DIR}" "-DCMAKE_PREFIX_PATH=${CMAKE_PREFIX_PATH}"
    "-DCMAKE_EXE_LINKER_FLAGS=${sanitizer_flag}")
endif()

# cli_tests preloads this library into troupe. It is built without sanitizers,
# since it is also loaded into the programs that troupe is started under.
add_library(fast_timers MODULE fast_timers.cpp)
troupe_warnings(fast_timers)
target_include_directories(fast_timers PRIVATE ${libuv_INCLUDE_DIRS})
target_link_libraries(fast_timers PRIVATE ${CMAKE_DL_LIBS})

# Only Debian's own Python has Debian's modules.
find_program(TROUPE_SYSTEM_PYTHON python3 HINTS /usr/bin REQUIRED)

# This target adds the programs that cli_tests runs. cli_tests does not depend on
# them itself, so that it can be compiled at the same time.
add_custom_target(cli_suite)
add_dependencies(cli_suite cli_tests troupe adapted_troupe fast_timers ${programs})
target_compile_definitions(cli_tests PRIVATE
  TROUPE_PROGRAM="$<TARGET_FILE:troupe>" TROUPE_ADAPTED="$<TARGET_FILE:adapted_troupe>"
  TROUPE_FAST_TIMERS="$<TARGET_FILE:fast_timers>"
  TROUPE_SYSTEM_PYTHON="${TROUPE_SYSTEM_PYTHON}" TROUPE_BUILD="${CMAKE_CURRENT_BINARY_DIR}"
  TROUPE_SOURCE="${PROJECT_SOURCE_DIR}")
# cli_tests only starts programs and reads what they print. Those programs are
# sanitized, and sanitizing the cases too would nearly double their compile time.
target_compile_options(cli_tests PRIVATE -fno-sanitize=all)
set_tests_properties(io_tests PROPERTIES LABELS threads)

foreach(script event_stream report schema tracing tutorial wide_jobs)
  add_test(NAME ${script} COMMAND "${TROUPE_SYSTEM_PYTHON}" -B
    "${CMAKE_CURRENT_SOURCE_DIR}/${script}.py" $<TARGET_FILE:troupe>)
endforeach()
# Each of these has engines of its own, since it checks that nothing is left in them.
foreach(script exec forks/overlays forks/preparation forks/items forks/losses
    safety/locked_down safety/masking safety/network safety/saves safety/whole_files)
  string(REPLACE / _ name ${script})
  add_test(NAME ${name} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/with-services"
    env "PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}" "${TROUPE_SYSTEM_PYTHON}" -B
    "${CMAKE_CURRENT_SOURCE_DIR}/${script}.py" $<TARGET_FILE:troupe>)
endforeach()
if(TROUPE_PYTHON)
  # Python itself is not sanitized, and frees little at its exit.
  if(TROUPE_SANITIZE MATCHES address)
    execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libasan.so
      OUTPUT_VARIABLE asan_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
    set(sanitizing ASAN_OPTIONS=detect_leaks=0 "LD_PRELOAD=${asan_runtime} libstdc++.so.6")
  endif()
  foreach(script calls lifetimes runs)
    add_test(NAME library_${script} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/with-services"
      env "PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}:${PROJECT_BINARY_DIR}/python" ${sanitizing}
      "${Python_EXECUTABLE}" -B "${CMAKE_CURRENT_SOURCE_DIR}/library/${script}.py" $<TARGET_FILE:troupe>)
  endforeach()
endif()
add_test(NAME includes COMMAND python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/includes.py"
  "${PROJECT_SOURCE_DIR}")

# These trials are enough to meet each fault on each provider. `./dev test chaos`
# runs 1,000, and also times how soon a reply reaches the journal.
add_test(NAME chaos COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/with-services"
  python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/chaos.py" $<TARGET_FILE:troupe> --trials 28)
set_tests_properties(chaos PROPERTIES SKIP_RETURN_CODE 77)

# `fuzz/run` builds these with clang. Here they only get compile commands, for
# the linter and for editors.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${fuzz_sources})
troupe_target(fuzz_targets)
target_link_libraries(fuzz_targets PRIVATE troupe_values)

# A sanitizer that never fires proves nothing, so each is shown a fault.
add_executable(planted_fault planted_fault.cpp)
troupe_target(planted_fault)
target_link_libraries(planted_fault PRIVATE Threads::Threads)
string(REPLACE "," ";" sanitizers "${TROUPE_SANITIZE}")
foreach(sanitizer IN LISTS sanitizers)
  add_test(NAME ${sanitizer}_sanitizer_fires COMMAND planted_fault ${sanitizer})
  set_tests_properties(${sanitizer}_sanitizer_fires PROPERTIES LABELS threads
    PASS_REGULAR_EXPRESSION "heap-use-after-free|signed integer overflow|data race")
endforeach()
