// How large a request or response head may be.
#pragma once

#include <cstdint>

namespace ringway::http {

struct Limits {
  uint32_t head_bytes = 64 * 1024;
  uint32_t head_fields = 256;

  bool operator==(const Limits&) const = default;
};

}  // namespace ringway::http
