// Loading the file as start-up would, and reporting on it.
#include "cli/check.h"

#include <fmt/core.h>

#include "cli/output.h"
#include "config/load.h"
#include "control/outcome.h"

namespace ringway::cli {

int check(const CheckOptions& options) {
  const config::Loaded loaded = config::load_file(options.config);
  if (options.json) {
    fmt::print("{}", control::problems_to_json(loaded.problems));
  } else if (loaded.config) {
    print_line(options.config + ": ok");
  } else {
    print_problems(loaded.problems);
  }
  return loaded.config ? 0 : 1;
}

}  // namespace ringway::cli
