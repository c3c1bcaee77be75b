// `ringway run`: serve in the foreground.
#pragma once

#include <string>

namespace ringway::cli {

struct RunOptions {
  std::string config;
};

// Returns the exit status.
int run(const RunOptions& options);

}  // namespace ringway::cli
