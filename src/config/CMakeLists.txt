find_package(yaml-cpp REQUIRED)
ringway_library(config PUBLIC ringway_base ringway_ring ringway_io PRIVATE ringway_http yaml-cpp)
