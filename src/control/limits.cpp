#include "control/limits.h"

#include <algorithm>

namespace ringway::control {

size_t reserved_descriptors(size_t descriptors) { return std::min<size_t>(descriptors / 8, 2048); }

route::Limits work_out_limits(const config::Limits& settings, size_t descriptors, uint64_t memory) {
  // An idle connection with TLS takes about half of this, the kernel's part included.
  constexpr uint64_t kBytesPerConnection = 64 * 1024;
  const uint64_t for_traffic = std::min<uint64_t>(descriptors - reserved_descriptors(descriptors), INT_MAX);
  // Each client may need a connection to a backend.
  const uint64_t fitting = std::min(for_traffic / 2, memory / kBytesPerConnection);
  return {.connections = settings.connections ? *settings.connections : fitting,
          .memory = settings.memory.value_or(memory / 4),
          .descriptors = static_cast<int>(for_traffic)};
}

}  // namespace ringway::control
