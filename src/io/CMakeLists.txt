pkg_check_modules(libevent REQUIRED IMPORTED_TARGET libevent_core>=2.1)
find_package(OpenSSL 3 REQUIRED)
ringway_library(io PUBLIC ringway_base PkgConfig::libevent PRIVATE OpenSSL::SSL)
