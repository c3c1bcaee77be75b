// Short digests that are equal on proxies that place keys alike.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "config/config.h"
#include "route/snapshot.h"

namespace ringway::route {

// Covers key sources, scheme, names and weights, in any order.
std::string fingerprint(const config::Pool& pool, std::span<const ring::Node> nodes);

// Adds which backends are up, and what their host names resolved to. All three lists are in the same order.
std::string live_fingerprint(const std::string& configured, const Pool& pool, std::span<const ring::Node> nodes,
                             const std::vector<bool>& up);

}  // namespace ringway::route
