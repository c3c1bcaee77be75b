ringway_library(http PUBLIC ringway_base)
