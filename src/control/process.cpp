// Asking the kernel about this process.
#include "control/process.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ctime>
#include <filesystem>
#include <fstream>

#include "base/text.h"

#include "io/fd.h"

namespace ringway::control {
namespace {

constexpr const char* kCgroupMount = "/sys/fs/cgroup";

// No quota reads as "max" in version 2, and as -1 in version 1.
std::optional<double> quota_in(const std::string& directory, bool unified) {
  double quota = 0;
  double period = 0;
  if (unified) {
    std::ifstream(directory + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(directory + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(directory + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::optional(quota / period) : std::nullopt;
}

std::optional<double> memory_in(const std::string& directory, bool unified) {
  double bytes = 0;
  std::ifstream(directory + (unified ? "/memory.max" : "/memory.limit_in_bytes")) >> bytes;
  return bytes > 0 ? std::optional(bytes) : std::nullopt;
}

std::optional<double> tightest_limit(std::string_view membership, const std::string& mount,
                                     const std::string& controller,
                                     std::optional<double> (*read)(const std::string&, bool)) {
  std::optional<double> tightest;
  while (!membership.empty()) {
    std::string_view line = base::take_until(membership, '\n');  // "ID:CONTROLLERS:PATH"
    base::take_until(line, ':');
    const std::string controllers(base::take_until(line, ':'));
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
    for (std::string_view path = line;; path = path.substr(0, path.rfind('/'))) {
      const auto quota = read(std::string(mount).append(unified ? "" : "/" + controller).append(path), unified);
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
      if (!path.starts_with('/')) break;
    }
  }
  return tightest;
}

std::string own_cgroups() {
  std::string membership;
  std::getline(std::ifstream("/proc/self/cgroup"), membership, '\0');
  return membership;
}

}  // namespace

std::string_view version() { return RINGWAY_VERSION; }

double unix_time() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string own_program() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel gives it
  return std::filesystem::absolute(reinterpret_cast<const char*>(getauxval(AT_EXECFN)));
}

std::optional<double> cpu_quota(std::string_view membership, const std::string& mount) {
  return tightest_limit(membership, mount, "cpu", quota_in);
}

std::optional<double> memory_quota(std::string_view membership, const std::string& mount) {
  return tightest_limit(membership, mount, "memory", memory_in);
}

uint64_t usable_memory() {
  const auto all = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return static_cast<uint64_t>(std::min(memory_quota(own_cgroups(), kCgroupMount).value_or(all), all));
}

unsigned usable_cpus() {
  cpu_set_t allowed;
  const long cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
  const auto most = static_cast<double>(cpus);
  return static_cast<unsigned>(std::clamp(std::ceil(cpu_quota(own_cgroups(), kCgroupMount).value_or(most)), 1.0, most));
}

void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  // Once there are threads, each growth of the kernel's descriptor table stalls a worker for milliseconds.
  constexpr rlim_t kTableSize = 65536;
  const io::Fd highest(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, std::min(descriptor_limit(), kTableSize) - 1));
}

size_t descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

Usage measure_usage() {
  Usage usage{.cpu_seconds = static_cast<double>(std::clock()) / CLOCKS_PER_SEC};
  std::ifstream("/proc/self/statm") >> usage.virtual_bytes >> usage.resident_bytes;
  usage.virtual_bytes *= sysconf(_SC_PAGESIZE);
  usage.resident_bytes *= sysconf(_SC_PAGESIZE);
  std::error_code error;
  for (std::filesystem::directory_iterator at("/proc/self/fd", error), end; at != end; at.increment(error)) {
    ++usage.descriptors;
  }
  // The listing itself takes one, and fails when none is left.
  usage.descriptors =
      error == std::errc::too_many_files_open ? descriptor_limit() : std::max<size_t>(usage.descriptors, 1) - 1;
  return usage;
}

}  // namespace ringway::control
