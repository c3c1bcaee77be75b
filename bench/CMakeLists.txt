pkg_check_modules(bench_libevent REQUIRED IMPORTED_TARGET libevent_core)
add_executable(bench_relay relay.cpp)
target_link_libraries(bench_relay PRIVATE PkgConfig::bench_libevent)
add_executable(bench_origin origin.cpp)
