# Builds the remote proxy, for `troupe serve` and `run_on: remote`. Sets `remote_proxy_file`, which is
# empty if CAF lacks the modules for it.
set(remote_proxy_file "${PROJECT_BINARY_DIR}/troupe-remote-proxy")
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
  file(CONFIGURE OUTPUT "${remote_proxy_file}" CONTENT "")
  add_custom_target(troupe_remote_proxy)
  return()
endif()

file(GLOB proxy_sources CONFIGURE_DEPENDS actors/remote/proxy/*.cpp)
add_executable(troupe_remote_proxy ${proxy_sources})
troupe_target(troupe_remote_proxy)
set_target_properties(troupe_remote_proxy PROPERTIES OUTPUT_NAME troupe-remote-proxy
  RUNTIME_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}>")
target_link_options(troupe_remote_proxy PRIVATE -s)
target_link_libraries(troupe_remote_proxy PRIVATE
  ${caf_network} CAF::core OpenSSL::SSL OpenSSL::Crypto tl::expected Threads::Threads ${CMAKE_DL_LIBS})
