# The rules for `cmake --install`, for find_package(troupe), and for a Debian package.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/troupe")
# A CAF outside the system's folders must still be found once the command is installed.
set_target_properties(troupe PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS troupe)
install(TARGETS troupe_api troupe_runtime troupe_actors troupe_config troupe_flows troupe_providers
  troupe_values
  EXPORT troupe_targets
  ARCHIVE DESTINATION "${CMAKE_INSTALL_LIBDIR}/troupe"
  INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/troupe TYPE INCLUDE)
install(EXPORT troupe_targets NAMESPACE troupe:: FILE troupe-targets.cmake
  DESTINATION "${package_folder}")
configure_file(cmake/troupe-config.cmake.in troupe-config.cmake @ONLY)
# Source that builds against one release builds against every later one.
write_basic_package_version_file(troupe-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/FindCAF.cmake cmake/Libraries.cmake "${PROJECT_BINARY_DIR}/troupe-config.cmake"
  "${PROJECT_BINARY_DIR}/troupe-config-version.cmake" DESTINATION "${package_folder}")
if(NOT CMAKE_CROSSCOMPILING)
  # The command writes its own manual and completions, so that they agree with it.
  set(written "${PROJECT_BINARY_DIR}/written")
  add_custom_command(TARGET troupe POST_BUILD
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${written}"
    COMMAND troupe manual > "${written}/troupe.1"
    COMMAND troupe completion bash > "${written}/troupe"
    COMMAND troupe completion zsh > "${written}/_troupe"
    COMMAND troupe completion fish > "${written}/troupe.fish")
  set(data "${CMAKE_INSTALL_DATADIR}")
  install(FILES "${written}/troupe.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
  install(FILES "${written}/troupe" DESTINATION "${data}/bash-completion/completions")
  install(FILES "${written}/_troupe" DESTINATION "${data}/zsh/vendor-completions")
  install(FILES "${written}/troupe.fish" DESTINATION "${data}/fish/vendor_completions.d")
endif()
install(DIRECTORY docs/ TYPE DOC PATTERN *.py EXCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The troupe project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "workflows of LLM agents whose tools share one sandbox")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The troupe command, and the C++ library with its headers.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The library is static, so what it links to is needed to build against it.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcaf-dev, libcurl4-openssl-dev | libcurl-dev, libexpected-dev, \
libfmt-dev, libgit2-dev, libpcre2-dev, libre2-dev, libsimdjson-dev, libutf8proc-dev, libuv1-dev, \
libyaml-cpp-dev, nettle-dev, nlohmann-json3-dev, pkg-config, zlib1g-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "docker.io | podman, openssh-client")
include(CPack)
