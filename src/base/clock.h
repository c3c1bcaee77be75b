// The units of time that every layer shares.
#pragma once

#include <chrono>

namespace ringway::base {

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Duration = std::chrono::milliseconds;

}  // namespace ringway::base
