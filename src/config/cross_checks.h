// The rules that hold between listeners, pools and the admin port.
#pragma once

#include <span>

#include "config/listeners.h"
#include "config/pools.h"

namespace ringway::config {

void cross_check(std::span<const DeclaredListener> listeners, std::span<const DeclaredPool> pools, const Admin& admin);

}  // namespace ringway::config
