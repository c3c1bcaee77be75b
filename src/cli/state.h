// `ringway drain`, `disable` and `enable`: set a backend's state in the running proxy.
#pragma once

#include <string>

#include "config/config.h"

namespace ringway::cli {

struct StateOptions {
  std::string config;
  std::string target;  // POOL/BACKEND
  bool wait = false;
  double timeout = 0;  // in seconds; 0 for none
  bool json = false;
};

// Returns the exit status.
int set_state(const StateOptions& options, config::State state);

}  // namespace ringway::cli
