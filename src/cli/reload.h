// `ringway reload` and `ringway upgrade`: have the running proxy read its file again, or start its binary again.
#pragma once

#include <string>

namespace ringway::cli {

struct ReloadOptions {
  std::string config;
  bool force = false;
  bool json = false;
};

// Each returns the exit status.
int reload(const ReloadOptions& options);
int upgrade(const ReloadOptions& options);

}  // namespace ringway::cli
