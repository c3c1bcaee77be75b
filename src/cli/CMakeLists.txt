find_package(CLI11 2.1 REQUIRED)
ringway_library(cli PUBLIC ringway_control)

add_executable(ringway main.cpp)
target_link_libraries(ringway PRIVATE ringway_cli CLI11::CLI11)
# Parsing arguments is slow to optimise and never hot.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
install(TARGETS ringway)
