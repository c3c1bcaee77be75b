pkg_check_modules(hashes REQUIRED IMPORTED_TARGET libxxhash>=0.8 libmd zlib)
ringway_library(ring PUBLIC ringway_base PRIVATE PkgConfig::hashes)
# A fused multiply-add rounds differently, which would move keys on the processors that have one.
target_compile_options(ringway_ring PRIVATE -ffp-contract=off)
