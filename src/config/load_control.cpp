// The keys that say how much work a backend gets, and the rules between them.
#include "config/load_control.h"

#include <algorithm>

#include "config/bounds.h"
#include "config/scalars.h"

namespace ringway::config {
namespace {

struct DeclaredCapacity {
  Capacity settings;
  std::optional<Value> queue;
  std::optional<Value> wait;
};

void read_spill(Mapping& keys, Spill& spill) {
  keys.read("factor", spill.factor, NumberAbove{1, 100});
  keys.read("floor", spill.floor, Integer{1, kMaxCount});
}

// Returns nothing for "off" too, which is the default.
std::optional<Spill> spill_setting(const Value& value) { return optional_section(read_spill, value, "{factor: 1.25}"); }

void read_capacity(Mapping& keys, DeclaredCapacity& capacity) {
  keys.read("max_active", capacity.settings.max_active, Integer{0, kMaxCount});
  capacity.queue = keys.read("queue", capacity.settings.queue, Integer{0, kMaxCount});
  capacity.wait = keys.read("wait", capacity.settings.wait, duration);
}

bool has_cap(const Pool& pool) {
  const auto capped = [](const Backend& backend) { return backend.max_active > 0U; };
  return pool.capacity.max_active > 0 || std::ranges::any_of(pool.backends, capped) ||
         std::ranges::any_of(pool.discovery, capped, &Discovery::each);
}

std::optional<double> closes_per_second(const Value& value) {
  if (value.is_off()) return 0;
  const auto rate = parse_number(value.text());
  if (rate == 0.0 || (rate >= 0.001 && rate <= 100'000.0)) return rate;
  return value.expected("\"off\", or the connections to close each second, from 0.001 to 100000");
}

void read_tunnels(Mapping& keys, Tunnels& tunnels) {
  keys.read("rebalance", tunnels.rebalance, closes_per_second);
  keys.read("close_when_down", tunnels.close_when_down, boolean);
}

}  // namespace

void read_load_control(Mapping& keys, Pool& pool, bool backends_are_known) {
  const auto slow_start = keys.read("slow_start", pool.slow_start, duration_or_off);
  const auto spill = keys.read("spill", pool.spill, spill_setting);
  if (pool.strict) {
    constexpr std::string_view kCause = "a strict pool never sends a key away from its owner; remove this or strict";
    if (slow_start && pool.slow_start > Duration()) slow_start->reject(kCause);
    if (spill && pool.spill) spill->reject(kCause);
  }

  DeclaredCapacity capacity;
  const bool capacity_is_valid = keys.read("capacity", capacity, section(read_capacity)).has_value();
  pool.capacity = capacity.settings;
  const std::optional<Value>& queueing = capacity.queue ? capacity.queue : capacity.wait;
  if (queueing && capacity_is_valid && backends_are_known && !has_cap(pool)) {
    queueing->reject("has no effect without a cap; set max_active here or on a backend");
  }

  keys.read("tunnels", pool.tunnels, section(read_tunnels));
}

}  // namespace ringway::config
