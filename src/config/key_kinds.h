// How each kind of key source is spelled.
#pragma once

#include <array>
#include <string_view>

#include "config/config.h"

namespace ringway::config {

// In the order of KeyPart::Kind.
constexpr std::array<std::string_view, 9> kKeyKinds{"client_ip", "cookie", "header", "query", "path",
                                                    "uri",       "host",   "sni",    "random"};

}  // namespace ringway::config
