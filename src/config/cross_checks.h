// The rules that hold between listeners, pools and the admin port.
#pragma once

#include <span>

#include "config/listeners.h"
#include "config/pools.h"

namespace ringway::config {

// Also settles what depends on a pool's listeners: `only_udp`, no default check for UDP, no default pin without HTTP.
void cross_check(std::span<const DeclaredListener> listeners, std::span<DeclaredPool> pools, const Admin& admin);

}  // namespace ringway::config
