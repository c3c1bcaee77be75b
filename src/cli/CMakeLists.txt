find_package(CLI11 2.1 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
ringway_library(cli PUBLIC ringway_control PRIVATE nlohmann_json::nlohmann_json)

add_executable(ringway main.cpp)
target_link_libraries(ringway PRIVATE ringway_cli CLI11::CLI11)
install(TARGETS ringway)
