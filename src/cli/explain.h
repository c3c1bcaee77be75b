// `ringway explain`: where keys go, and why.
#pragma once

#include <string>
#include <vector>

#include "control/explain.h"

namespace ringway::cli {

struct ExplainOptions {
  std::string config;
  std::string pool;  // may be empty if there is only one
  std::vector<std::string> keys;
  std::vector<std::string> down;
  size_t successors = control::kDefaultSuccessors;
  bool text = false;
  bool live = false;
  bool json = false;
};

// Returns the exit status.
int explain(const ExplainOptions& options);

// `wanted`, or the only one of `pools` if that is empty. Throws std::runtime_error if it names none of them.
std::string choose_pool(const std::string& wanted, const std::vector<std::string_view>& pools);

}  // namespace ringway::cli
