// The arithmetic of the stored format in docs/placement.md. Any change here moves users' keys.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "ring/placement.h"

namespace ringway::ring {

uint64_t hash_key(std::string_view key);
uint64_t hash_name(std::string_view name);

// The i-th place on the circle that a hash stands for: a point for a name's hash, a probe for a key's.
constexpr uint32_t position_of(uint64_t hash, uint64_t i) {
  uint64_t z = hash + (i + 1) * 0x9E3779B97F4A7C15;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
  return static_cast<uint32_t>(z >> 32);
}

// A weight as a whole number, at least 1.
uint64_t millionths(double weight);

uint64_t points_for(uint32_t vnodes, double weight);

double total_weight(std::span<const Node> nodes);

// The backends' indexes, in the byte order of their names.
std::vector<Index> in_name_order(std::span<const Node> nodes);

}  // namespace ringway::ring
