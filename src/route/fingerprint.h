// Short digests that are equal on proxies that place keys alike.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "config/config.h"
#include "route/snapshot.h"

namespace ringway::route {

// Covers key sources, scheme, names and weights, in any order. Of discovery it covers what is asked, not the answers.
std::string fingerprint(const config::Pool& pool, std::span<const ring::Node> nodes);

// Adds the backends that were discovered, every backend's health and state, and what host names resolved to. `nodes`
// are in the order of the pool's backends.
std::string live_fingerprint(const std::string& configured, const Pool& pool, std::span<const ring::Node> nodes);

}  // namespace ringway::route
