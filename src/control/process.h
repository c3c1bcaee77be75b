// This process: its version, its limits and what it uses.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ringway::control {

std::string_view version();
double unix_time();
// The path that it was started by, with symlinks unresolved, so that it leads to whatever is installed there now.
std::string own_program();

// The CPUs that this process may run on, or fewer if its cgroup allows less time.
unsigned usable_cpus();
// The tightest quota, in CPUs, of a cgroup and those above it. `membership` is the text of /proc/self/cgroup, and
// `mount` where the hierarchies are.
std::optional<double> cpu_quota(std::string_view membership, const std::string& mount);
// The same in bytes of memory.
std::optional<double> memory_quota(std::string_view membership, const std::string& mount);
// The machine's, or less if its cgroup allows less.
uint64_t usable_memory();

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
