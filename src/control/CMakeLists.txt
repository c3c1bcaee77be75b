find_package(nlohmann_json 3.10 REQUIRED)
pkg_check_modules(cares REQUIRED IMPORTED_TARGET libcares>=1.16)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
ringway_library(control PUBLIC ringway_proxy
                PRIVATE nlohmann_json::nlohmann_json PkgConfig::cares PkgConfig::prometheus PkgConfig::sodium
                        PkgConfig::systemd)
set_source_files_properties(process.cpp PROPERTIES COMPILE_DEFINITIONS RINGWAY_VERSION="${PROJECT_VERSION}")
include(page/embed.cmake)
ringway_embed_status_page(ringway_control)
