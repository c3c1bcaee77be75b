// Printing lines and failures.
#include "cli/output.h"

#include <fmt/format.h>

#include <cstdio>
#include <stdexcept>

#include "base/text.h"
#include "control/outcome.h"

namespace ringway::cli {

void print_line(std::string_view line) { fmt::print("{}\n", base::printable(line)); }

void print_problems(const std::vector<std::string>& problems) {
  for (const std::string& problem : problems) std::fputs((base::printable(problem) + '\n').c_str(), stderr);
}

int reporting_errors(bool json, base::FunctionRef<int()> command) try {
  return command();
} catch (const std::runtime_error& error) {
  if (json) fmt::print("{}", control::error_to_json(error.what()));
  throw;
} catch (const std::bad_alloc&) {
  return report_problems(json, {"ringway: out of memory"});
}

int report_problems(bool json, const std::vector<std::string>& problems) {
  if (json) fmt::print("{}", control::error_to_json(fmt::to_string(fmt::join(problems, "\n"))));
  print_problems(problems);
  return 1;
}

}  // namespace ringway::cli
