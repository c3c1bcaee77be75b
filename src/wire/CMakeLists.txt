ringway_library(wire PUBLIC ringway_io ringway_http ringway_config)
