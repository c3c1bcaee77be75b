// `ringway status`: the running proxy's pools, backends and recent changes.
#pragma once

#include <string>

namespace ringway::cli {

struct StatusOptions {
  std::string config;
  std::string pool;  // empty for all
  bool hot_keys = false;
  bool json = false;
};

// Returns the exit status.
int status(const StatusOptions& options);

}  // namespace ringway::cli
