# These tests hold the promises of docs/compatibility.md. They see only the
# public headers and the command.
foreach(program public_names journaled_program)
  add_executable(${program} ${program}.cpp)
  troupe_target(${program})
  target_link_libraries(${program} PRIVATE troupe::troupe)
endforeach()

add_test(NAME release_public_names COMMAND env -i PATH=/usr/bin:/bin $<TARGET_FILE:public_names>)

# Debian's own Python is the one that has Debian's modules.
find_program(TROUPE_SYSTEM_PYTHON python3 HINTS /usr/bin REQUIRED)
foreach(script commands workflow_keys stored_runs)
  add_test(NAME release_${script} COMMAND env TROUPE=$<TARGET_FILE:troupe>
    JOURNALED_PROGRAM=$<TARGET_FILE:journaled_program>
    "${TROUPE_SYSTEM_PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/${script}.py")
endforeach()
set_tests_properties(release_commands PROPERTIES SKIP_RETURN_CODE 77)
