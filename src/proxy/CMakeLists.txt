ringway_library(proxy PUBLIC ringway_route ringway_wire)
