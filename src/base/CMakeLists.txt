find_package(spdlog REQUIRED)
ringway_library(base PUBLIC fmt::fmt Boost::headers Threads::Threads PRIVATE spdlog::spdlog)
