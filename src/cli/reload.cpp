// Asking for a reload and reporting its outcome.
#include "cli/reload.h"

#include <fmt/core.h>

#include <stdexcept>

#include "cli/output.h"
#include "control/client.h"
#include "control/outcome.h"

namespace ringway::cli {
namespace {

control::Outcome ask(const ReloadOptions& options) try {
  const control::ApiResponse response =
      control::call_proxy(options.config, "POST", control::kReloadPath, options.force ? R"({"force":true})" : "");
  return control::outcome_from_json(response.body)
      .value_or(control::Outcome{{fmt::format("the proxy's answer (status {}) cannot be read", response.status)}});
} catch (const std::runtime_error& error) {
  return {{error.what()}};
}

void print(const control::Outcome& outcome) {
  if (!outcome.ok()) {
    print_problems(outcome.problems);
    return print_problems({"ringway: reload failed"});
  }
  for (const std::string& change : outcome.changes) print_line(change);
  for (const control::PoolReport& pool : outcome.pools) print_line(pool.to_string());
  print_line(outcome.changes.empty() && outcome.pools.empty() ? "reloaded: no changes" : "reloaded");
}

}  // namespace

int reload(const ReloadOptions& options) {
  const control::Outcome outcome = ask(options);
  if (options.json) {
    fmt::print("{}", control::to_json(outcome));
  } else {
    print(outcome);
  }
  return outcome.ok() ? 0 : 1;
}

}  // namespace ringway::cli
