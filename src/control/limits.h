// The limits that `auto` stands for, from what the machine allows this process.
#pragma once

#include "config/config.h"
#include "route/limits.h"

namespace ringway::control {

// Of `descriptors`, those that traffic leaves to health checks, reloads and the admin port.
size_t reserved_descriptors(size_t descriptors);

route::Limits work_out_limits(const config::Limits& settings, size_t descriptors, uint64_t memory);

}  // namespace ringway::control
