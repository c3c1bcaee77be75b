// `ringway check`: validate a config file.
#pragma once

#include <string>

namespace ringway::cli {

struct CheckOptions {
  std::string config;
  bool json = false;
};

// Returns the exit status.
int check(const CheckOptions& options);

}  // namespace ringway::cli
