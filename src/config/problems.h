// What is wrong with a file, collected in any order and told in the file's.
#pragma once

#include <compare>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace ringway::config {

struct Problem {
  size_t offset = 0;  // in the normalized text
  std::string cause;

  auto operator<=>(const Problem&) const = default;
};

using Problems = std::vector<Problem>;

// "FILE:LINE:COLUMN: cause" for each problem, once however many aliases led to it.
std::vector<std::string> render(Problems problems, std::string_view file, std::string_view text);

// The operator's text for use in a cause: cut short if it is long, and for `quote` in double quotes.
std::string excerpt(std::string_view text);
std::string quote(std::string_view text);

}  // namespace ringway::config
