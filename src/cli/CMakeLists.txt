find_package(CLI11 2.1 REQUIRED)
ringway_library(cli PUBLIC ringway_control)

add_executable(ringway main.cpp)
target_link_libraries(ringway PRIVATE ringway_cli CLI11::CLI11)
install(TARGETS ringway)
