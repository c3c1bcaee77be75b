// Serving, or saying why the file cannot be served.
#include "cli/run.h"

#include "cli/output.h"
#include "control/service.h"

namespace ringway::cli {

int run(const RunOptions& options) {
  const std::vector<std::string> problems = control::serve(options.config);
  print_problems(problems);
  return problems.empty() ? 0 : 1;
}

}  // namespace ringway::cli
