find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS binding/*.cpp)
nanobind_add_module(troupe_python NB_DOMAIN troupe NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
troupe_warnings(troupe_python)
troupe_unite(troupe_python)
target_link_libraries(troupe_python PRIVATE troupe::troupe)
target_link_options(troupe_python PRIVATE LINKER:--exclude-libs,ALL)
if(TROUPE_SANITIZE)
  target_compile_options(troupe_python PRIVATE -fsanitize=${TROUPE_SANITIZE} -fno-sanitize-recover=all)
  target_link_options(troupe_python PRIVATE -fsanitize=${TROUPE_SANITIZE}
    $<$<BOOL:${TROUPE_HAS_GOLD}>:-fuse-ld=gold>)
endif()

# The build folder holds the whole package, so that it can be tried from there.
set(package "${CMAKE_CURRENT_BINARY_DIR}/troupe")
set_target_properties(troupe_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY "$<1:${package}>")
file(MAKE_DIRECTORY "${package}")
file(GLOB parts CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/troupe" troupe/*.py troupe/adapters)
foreach(part IN LISTS parts)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/troupe/${part}" "${package}/${part}" SYMBOLIC)
endforeach()

install(TARGETS troupe_python LIBRARY DESTINATION troupe COMPONENT python EXCLUDE_FROM_ALL)
# The embedded copy of this program would not find the libraries that a wheel carries.
install(PROGRAMS "${remote_proxy_file}" DESTINATION troupe COMPONENT python EXCLUDE_FROM_ALL)
