// The tour. Every figure is counted from real requests.
#include "cli/demo.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>

#include "cli/demo_site.h"

namespace ringway::cli {
namespace {

constexpr size_t kKeys = 1000;

// Each key's backend, or empty where its request failed.
using Placement = std::vector<std::string>;

Placement survey(DemoSite& site, const base::Endpoint& listener) {
  Placement placement;
  for (size_t key = 0; key < kKeys; ++key) {
    const std::string body = site.get(listener, "/", fmt::format("sid=user-{}", key));
    placement.push_back(body.substr(0, body.find('\n')));
  }
  return placement;
}

// How many keys changed backend, leaving out those that were on `except`.
size_t moved(const Placement& before, const Placement& after, std::string_view except = {}) {
  size_t count = 0;
  for (size_t key = 0; key < kKeys; ++key) count += before[key] != after[key] && before[key] != except ? 1 : 0;
  return count;
}

void print_movement(std::string_view scheme, const Placement& before, const Placement& after, std::string_view dead) {
  const size_t all = moved(before, after);
  fmt::print("   {:<7} {:>4} keys moved ({:.0f}%), {} of them between healthy backends; {} requests failed\n", scheme,
             all, 100.0 * static_cast<double>(all) / kKeys, moved(before, after, dead), std::ranges::count(after, ""));
}

void await_health(DemoSite& site, std::string_view pool, const DemoBackend& backend, int up) {
  site.await("/metrics", fmt::format(R"(ringway_backend_up{{pool="{}",backend="{}"}} {})", pool, backend.name(), up));
}

void tour(DemoSite& site) {
  const Placement ring = survey(site, site.ring);
  const Placement modulo = survey(site, site.modulo);
  std::vector<std::string> loads;
  for (size_t i = 0; i + 1 < site.backends.size(); ++i) {
    loads.push_back(fmt::format("{} {}", site.backends[i].name(), std::ranges::count(ring, site.backends[i].name())));
  }
  fmt::print("1. {} session cookies spread over the backends: {}\n", kKeys, fmt::join(loads, ", "));
  fmt::print("   Sent again, {} reach the same backend\n", kKeys - moved(ring, survey(site, site.ring)));

  DemoBackend& victim = site.backends[2];
  victim.kill();
  fmt::print("2. Backend {} is killed\n", victim.name());
  print_movement("ring:", ring, survey(site, site.ring), victim.name());
  await_health(site, "baseline", victim, 0);
  print_movement("modulo:", modulo, survey(site, site.modulo), victim.name());

  victim.start();
  for (const char* pool : {"app", "baseline"}) await_health(site, pool, victim, 1);
  fmt::print("3. It recovers, and {} keys are where they began\n", kKeys - moved(ring, survey(site, site.ring)));
}

void print_things_to_try(const DemoSite& site) {
  fmt::print(
      "\nThe status page is at http://{admin}/\n"
      "Still serving; Ctrl-C stops it. In another terminal, try:\n\n"
      "  curl -b sid=alice http://{ring}/\n"
      "  curl -b sid=bob http://{ring}/\n"
      "  curl -s http://{admin}/metrics | grep -E '^ringway_(ring|backend_keyspace)'\n"
      "  {program} status --config {config}\n"
      "  {program} explain --config {config} --pool app alice bob\n\n"
      "Then uncomment backend {spare} in the config file, save it, and read in the log what moved:\n\n"
      "  {config}\n"
      "  {log}\n",
      fmt::arg("ring", site.ring.to_string()), fmt::arg("admin", site.admin.to_string()),
      fmt::arg("spare", site.backends.back().name()), fmt::arg("config", site.config_file.native()),
      fmt::arg("program", program_invocation_name), fmt::arg("log", site.log_file.native()));
}

}  // namespace

int demo(const DemoOptions& options) try {
  control::block_signals();
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  DemoSite site;
  site.start();
  fmt::print("Ringway is on http://{}/ in front of {} backends, keyed on the cookie \"sid\".\n\n",
             site.ring.to_string(), site.backends.size() - 1);
  tour(site);
  if (options.once) return 0;
  print_things_to_try(site);
  while (true) site.serve_for(std::chrono::milliseconds(100));
} catch (const DemoSite::Interrupted&) {
  return 0;
}

}  // namespace ringway::cli
