pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash>=0.8)
ringway_library(ring PUBLIC ringway_base PRIVATE PkgConfig::xxhash)
