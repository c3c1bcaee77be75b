pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)
ringway_library(route PUBLIC ringway_config ringway_http ringway_ring ringway_io PRIVATE PkgConfig::sodium)
