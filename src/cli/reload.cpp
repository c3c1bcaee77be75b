// Asking for a reload or an upgrade and reporting its outcome.
#include "cli/reload.h"

#include <fmt/core.h>

#include <stdexcept>

#include "cli/output.h"
#include "control/client.h"
#include "control/outcome.h"

namespace ringway::cli {
namespace {

control::Outcome ask(const ReloadOptions& options, std::string_view path) try {
  const control::ApiResponse response =
      control::call_proxy(options.config, "POST", path, options.force ? R"({"force":true})" : "");
  return control::outcome_from_json(response.body)
      .value_or(control::Outcome{{fmt::format("the proxy's answer (status {}) cannot be read", response.status)}});
} catch (const std::runtime_error& error) {
  return {{error.what()}};
}

int request(const ReloadOptions& options, std::string_view path, std::string_view name, std::string_view done) {
  const control::Outcome outcome = ask(options, path);
  if (options.json) {
    fmt::print("{}", control::to_json(outcome));
  } else if (outcome.ok()) {
    for (const std::string& change : outcome.changes) print_line(change);
    for (const control::PoolReport& pool : outcome.pools) print_line(pool.to_string());
    print_line(fmt::format("{}{}", done, outcome.changes.empty() && outcome.pools.empty() ? ": no changes" : ""));
  } else {
    print_problems(outcome.problems);
    print_problems({fmt::format("ringway: {} failed", name)});
  }
  return outcome.ok() ? 0 : 1;
}

}  // namespace

int reload(const ReloadOptions& options) { return request(options, control::kReloadPath, "reload", "reloaded"); }

int upgrade(const ReloadOptions& options) { return request(options, control::kUpgradePath, "upgrade", "upgraded"); }

}  // namespace ringway::cli
