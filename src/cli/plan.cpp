// Pairing the pools of two files, and judging what moves.
#include "cli/plan.h"

#include <fmt/core.h>

#include <map>
#include <stdexcept>

#include "cli/explain.h"
#include "cli/key_file.h"
#include "cli/output.h"
#include "cli/plan_report.h"
#include "cli/plan_warnings.h"
#include "config/load.h"
#include "config/scalars.h"
#include "control/change.h"

namespace ringway::cli {
namespace {

using control::percentage;

struct Versions {
  const config::Pool* before = nullptr;
  const config::Pool* after = nullptr;
};

std::map<std::string_view, Versions> pair_pools(const config::Config& before, const config::Config& after,
                                                const std::string& only) {
  std::map<std::string_view, Versions> pools;
  for (const config::Pool& pool : before.pools) pools[pool.name].before = &pool;
  for (const config::Pool& pool : after.pools) pools[pool.name].after = &pool;
  if (only.empty()) return pools;
  std::vector<std::string_view> names;
  names.reserve(pools.size());
  for (const auto& [name, versions] : pools) names.push_back(name);
  return {*pools.find(choose_pool(only, names))};
}

// Why the pool fails --max-moved, if it does.
std::optional<std::string> judge(const Versions& versions, const control::PoolPlan& plan, double limit) {
  if (versions.before == nullptr || versions.after == nullptr) return std::nullopt;
  if (!plan.moved) {
    if (places_alike(*versions.before, *versions.after)) return std::nullopt;
    return fmt::format("ringway: pool {} changed and takes backends from DNS, so it may move more than --max-moved {}",
                       plan.pool, percentage(limit));
  }
  if (!(plan.counted ? *plan.moved > limit : control::moves_too_much(*plan.moved, limit))) return std::nullopt;
  return fmt::format("ringway: pool {} moves {} of keys, more than --max-moved {}", plan.pool, percentage(*plan.moved),
                     percentage(limit));
}

int compare_files(const PlanOptions& options) {
  const config::Loaded before = config::load_file(options.before, config::NamedFiles::skip);
  const config::Loaded after = config::load_file(options.after, config::NamedFiles::skip);
  if (!before.config || !after.config) {
    std::vector<std::string> problems = before.problems;
    if (after.problems != problems) problems.insert(problems.end(), after.problems.begin(), after.problems.end());
    return report_problems(options.json, problems);
  }
  const auto pools = pair_pools(*before.config, *after.config, options.pool);

  std::optional<KeyFile> file;
  std::span<const std::string_view> keys;
  if (options.keys) {
    keys = file.emplace(*options.keys).keys();
    if (keys.empty()) throw std::runtime_error(fmt::format("--keys {} has no keys", *options.keys));
  }
  const std::optional<double> limit = options.max_moved ? config::parse_share(*options.max_moved) : std::nullopt;

  control::Plan result{.warnings = listener_warnings(*before.config, *after.config, options.pool)};
  std::vector<std::string> failures;
  for (const auto& [name, versions] : pools) {
    const control::PoolPlan& pool =
        result.pools.emplace_back(control::plan_pool(versions.before, versions.after, keys));
    for (const std::string& warning : pool_warnings(versions.before, versions.after, pool, !keys.empty())) {
      result.warnings.push_back(fmt::format("pool {}: {}", name, warning));
    }
    if (const auto failure = limit ? judge(versions, pool, *limit) : std::nullopt) failures.push_back(*failure);
  }
  if (options.json) {
    fmt::print("{}", plan_to_json(result));
  } else {
    print_plan(result);
  }
  std::fflush(stdout);
  print_problems(failures);
  return failures.empty() ? 0 : 1;
}

}  // namespace

std::string check_share(const std::string& text) {
  return config::parse_share(text) ? "" : "expected a share from 0 to 1, such as 0.1 or 10%";
}

int plan(const PlanOptions& options) {
  return reporting_errors(options.json, [&] { return compare_files(options); });
}

}  // namespace ringway::cli
