// The addresses at which one backend may be reached.
#pragma once

#include <atomic>
#include <vector>

#include "base/endpoint.h"

namespace ringway::io {

struct Target {
  // At least one.
  explicit Target(std::vector<base::Endpoint> all) : endpoints(std::move(all)) {}

  void skip_preferred() const { preferred = (preferred + 1) % endpoints.size(); }

  const std::vector<base::Endpoint> endpoints;
  // Where dialing starts: past the endpoints that failed last.
  mutable std::atomic<size_t> preferred{0};
};

}  // namespace ringway::io
