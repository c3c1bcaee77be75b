# What is installed beside the binary and the unit, and the Debian package of it all.
set(data "${CMAKE_INSTALL_DATADIR}")
install(FILES ringway.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES completions/ringway.bash DESTINATION "${data}/bash-completion/completions" RENAME ringway)
install(FILES completions/ringway.zsh DESTINATION "${data}/zsh/site-functions" RENAME _ringway)
install(FILES completions/ringway.fish DESTINATION "${data}/fish/vendor_completions.d")
install(FILES ../config/ringway.schema.json DESTINATION "${data}/ringway")
# Laid out as in the source, so that the links between them hold.
install(FILES ../README.md ../CHANGELOG.md ../SECURITY.md TYPE DOC)
install(DIRECTORY ../docs ../config TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "Ringway project")
set(CPACK_PACKAGE_DESCRIPTION
    "Ringway sends each client, session or cache key to the same backend, over HTTP,
gRPC, WebSocket, TCP and UDP. When a backend fails, joins or leaves, only the
keys that must move do.

Installing this package neither starts nor enables the service.")
# The install rules write the prefix into the unit, so they must see the real one.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS "${CMAKE_CURRENT_SOURCE_DIR}/debian/layout.cmake")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(file conffiles postinst prerm postrm)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA "${CMAKE_CURRENT_SOURCE_DIR}/debian/${file}")
endforeach()
include(CPack)
