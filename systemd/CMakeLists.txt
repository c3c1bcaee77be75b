# The paths in the unit depend on the prefix, which `cmake --install --prefix` may still change.
configure_file(install.cmake.in install.cmake @ONLY)
install(SCRIPT "${CMAKE_CURRENT_BINARY_DIR}/install.cmake")
