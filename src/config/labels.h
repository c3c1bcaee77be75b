// How key sources and backend states are spelled: in the file, the API, the log and the metrics alike.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "config/config.h"

namespace ringway::config {

// In the order of KeyPart::Kind.
constexpr std::array<std::string_view, 9> kKeyKinds{"client_ip", "cookie", "header", "query", "path",
                                                    "uri",       "host",   "sni",    "random"};

// In the order of State.
constexpr std::array<std::string_view, 3> kStateLabels{"active", "drain", "disabled"};

constexpr std::string_view label_of(State state) { return kStateLabels[static_cast<size_t>(state)]; }

constexpr std::optional<State> state_named(std::string_view label) {
  const auto* found = std::ranges::find(kStateLabels, label);
  if (found == kStateLabels.end()) return std::nullopt;
  return static_cast<State>(found - kStateLabels.begin());
}

}  // namespace ringway::config
