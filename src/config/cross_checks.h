// The rules that hold between listeners, pools and the admin port.
#pragma once

#include <span>

#include "config/listeners.h"
#include "config/pools.h"

namespace ringway::config {

// Also turns off the default pin of a pool that no HTTP reaches.
void cross_check(std::span<const DeclaredListener> listeners, std::span<DeclaredPool> pools, const Admin& admin);

}  // namespace ringway::config
