// This process: its version, its limits and what it uses.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ringway::control {

std::string_view version();
double unix_time();

// The CPUs that this process may run on, or fewer if its cgroup allows less time.
unsigned usable_cpus();
// The tightest quota, in CPUs, of a cgroup and those above it. `membership` is the text of /proc/self/cgroup, and
// `mount` where the hierarchies are.
std::optional<double> cpu_quota(std::string_view membership, const std::string& mount);

void raise_descriptor_limit();
size_t descriptor_limit();

struct Usage {
  double cpu_seconds = 0;
  uint64_t resident_bytes = 0;
  uint64_t virtual_bytes = 0;
  size_t descriptors = 0;
};

// Takes time in proportion to the open descriptors.
Usage measure_usage();

}  // namespace ringway::control
