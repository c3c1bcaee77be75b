// Printing lines.
#include "cli/output.h"

#include <fmt/core.h>

#include <cstdio>

#include "base/text.h"

namespace ringway::cli {

void print_line(std::string_view line) { fmt::print("{}\n", base::printable(line)); }

void print_problems(const std::vector<std::string>& problems) {
  for (const std::string& problem : problems) std::fputs((base::printable(problem) + '\n').c_str(), stderr);
}

}  // namespace ringway::cli
