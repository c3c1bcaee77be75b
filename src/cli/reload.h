// `ringway reload`: have the running proxy read its file again.
#pragma once

#include <string>

namespace ringway::cli {

struct ReloadOptions {
  std::string config;
  bool force = false;
  bool json = false;
};

// Returns the exit status.
int reload(const ReloadOptions& options);

}  // namespace ringway::cli
