// `ringway plan`: what a change of the config file would move.
#pragma once

#include <optional>
#include <string>

namespace ringway::cli {

struct PlanOptions {
  std::string before;
  std::string after;
  std::string pool;  // empty: all
  std::optional<std::string> keys;
  std::optional<std::string> max_moved;
  bool json = false;
};

// Returns the exit status.
int plan(const PlanOptions& options);

// For the command line's parser: what is wrong with this share, or nothing.
std::string check_share(const std::string& text);

}  // namespace ringway::cli
