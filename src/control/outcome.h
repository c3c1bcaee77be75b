// How a reload or a check of the file ended, and its form in JSON.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "control/change.h"

namespace ringway::control {

struct Outcome {
  std::vector<std::string> problems;
  std::vector<std::string> changes;  // other than to pools
  std::vector<PoolReport> pools;

  bool ok() const { return problems.empty(); }
};

// Each is one line, with its newline.
std::string to_json(const Outcome& outcome);
std::string problems_to_json(const std::vector<std::string>& problems);
std::string error_to_json(std::string_view text);

// None if `text` is not what to_json writes.
std::optional<Outcome> outcome_from_json(const std::string& text);

}  // namespace ringway::control
