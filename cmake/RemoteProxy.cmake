# The courier, for `troupe serve` and `run_on: remote`. Sets `courier_file`, which is
# empty if CAF lacks the modules for it.
set(courier_file "${PROJECT_BINARY_DIR}/troupe-courier")
find_package(OpenSSL 3)
if(TARGET CAF::openssl)
  set(caf_network CAF::openssl CAF::io)
elseif(CAF_CORE_LIBRARY)
  find_library(CAF_IO_LIBRARY caf_io)
  find_library(CAF_OPENSSL_LIBRARY caf_openssl)
  if(CAF_IO_LIBRARY AND CAF_OPENSSL_LIBRARY)
    set(caf_network "${CAF_OPENSSL_LIBRARY}" "${CAF_IO_LIBRARY}")
  endif()
endif()

if(NOT caf_network OR NOT OpenSSL_FOUND)
  message(WARNING "Without CAF's I/O and OpenSSL modules, troupe cannot serve or attach")
  file(CONFIGURE OUTPUT "${courier_file}" CONTENT "")
  add_custom_target(troupe_courier)
  return()
endif()

file(GLOB courier_sources CONFIGURE_DEPENDS courier/*.cpp)
add_executable(troupe_courier ${courier_sources})
troupe_target(troupe_courier)
set_target_properties(troupe_courier PROPERTIES OUTPUT_NAME troupe-courier
  RUNTIME_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}>")
target_link_options(troupe_courier PRIVATE -s)
target_link_libraries(troupe_courier PRIVATE
  ${caf_network} CAF::core OpenSSL::SSL OpenSSL::Crypto tl::expected Threads::Threads ${CMAKE_DL_LIBS})
