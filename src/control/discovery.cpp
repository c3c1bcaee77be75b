// From records to backends, within the limits of a pool.
#include "control/discovery.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <stdexcept>
#include <unordered_set>

#include "config/bounds.h"

namespace ringway::control {
namespace {

using Names = std::unordered_set<std::string>;

Names names_in(const config::Pool& pool) {
  Names names;
  for (const config::Backend& backend : pool.backends) names.insert(backend.name);
  return names;
}

// Best priority first.
std::vector<config::Backend> backends_for(const config::Discovery& entry, const SharedRecords& records,
                                          const Names& taken) {
  std::vector<config::Backend> found;
  if (!records) return found;
  Names own;
  const auto add = [&](config::Address address) {
    config::Backend backend = entry.each;
    backend.name = address.to_string();
    backend.address = std::move(address);
    if (taken.contains(backend.name) || !own.insert(backend.name).second) return false;
    found.push_back(std::move(backend));
    return true;
  };
  for (const base::Ip& ip : records->addresses) add({.endpoint = {ip, entry.port}});
  std::map<uint16_t, uint32_t> tiers;
  // Weights that are all 0 say that the server has no preference.
  const bool weighted = entry.srv_weights && std::ranges::any_of(records->services, &ServiceRecord::weight);
  for (const ServiceRecord& service : records->services) {
    if (!add({service.target, {.port = service.port}})) continue;
    config::Backend& backend = found.back();
    backend.tier = tiers.try_emplace(service.priority, tiers.size()).first->second;
    if (weighted) backend.weight = std::clamp(backend.weight * service.weight, config::kMinWeight, config::kMaxWeight);
  }
  return found;
}

struct Size {
  uint64_t backends = 0;
  uint64_t points = 0;

  Size operator+(const Size& other) const { return {backends + other.backends, points + other.points}; }
  Size operator-(const Size& other) const { return {backends - other.backends, points - other.points}; }
};

// Measures a pool's parts. A backend that two entries find counts twice.
class Scales {
 public:
  explicit Scales(const config::Pool& declared) : declared_(declared), listed_(names_in(declared)) {}

  Size of(size_t entry, const SharedRecords& records) const {
    return of(backends_for(declared_.discovery[entry], records, listed_));
  }

  Size total(const Findings& findings) const {
    Size size = of(declared_.backends);
    for (size_t entry = 0; entry < findings.size(); ++entry) size = size + of(entry, findings[entry].accepted);
    return size;
  }

 private:
  Size of(const std::vector<config::Backend>& backends) const {
    return {backends.size(), ring::count_points(declared_.ring, config::nodes_of(backends))};
  }

  const config::Pool& declared_;
  Names listed_;
};

// Empty if there is none.
std::string excess_of(const Size& pool) {
  if (pool.backends > config::kMaxBackends) {
    return fmt::format("the pool would have {} backends, over the limit of 10,000", pool.backends);
  }
  if (pool.points > config::kMaxPoints) {
    return fmt::format("the ring would have {} points, over the limit of 16 million", pool.points);
  }
  return {};
}

}  // namespace

Findings carry_over(const config::Pool& before, const Findings& findings, const config::Pool& declared) {
  std::map<std::string, SharedRecords> known;
  for (size_t entry = 0; entry < findings.size(); ++entry) {
    known[before.discovery[entry].to_string()] = findings[entry].accepted;
  }
  Findings kept;
  for (const config::Discovery& entry : declared.discovery) kept.push_back({known[entry.to_string()]});
  if (const std::string excess = excess_of(Scales(declared).total(kept)); !excess.empty()) {
    throw std::runtime_error(fmt::format("pools.{}: with the backends found in DNS, {}", declared.name, excess));
  }
  return kept;
}

Findings weigh_answers(const config::Pool& declared, Findings findings, const Answers& latest) {
  const Scales scales(declared);
  Size total = scales.total(findings);
  const auto weigh = [&](size_t entry) {
    Finding& finding = findings[entry];
    const Size size = scales.of(entry, latest[entry]);
    const Size next = total - scales.of(entry, finding.accepted) + size;
    const unsigned most = declared.discovery[entry].max_backends;
    std::string reason = excess_of(next);
    if (size.backends > most) reason = fmt::format("it has {} backends, and max_backends is {}", size.backends, most);
    if (!reason.empty()) {
      finding = {finding.accepted, latest[entry], std::move(reason)};
      return;
    }
    finding = {latest[entry]};
    total = next;
  };
  // Twice, since a later answer may make room for an earlier one.
  for (int round = 0; round < 2; ++round) {
    for (size_t entry = 0; entry < findings.size(); ++entry) {
      if (latest[entry] && latest[entry] != findings[entry].accepted) weigh(entry);
    }
  }
  return findings;
}

config::Pool with_discovered(config::Pool declared, const Findings& findings) {
  const auto listed = std::ssize(declared.backends);
  Names taken = names_in(declared);
  for (uint32_t entry = 0; entry < findings.size(); ++entry) {
    for (config::Backend& backend : backends_for(declared.discovery[entry], findings[entry].accepted, taken)) {
      backend.source = entry + 1;
      taken.insert(backend.name);
      declared.backends.push_back(std::move(backend));
    }
  }
  std::ranges::sort(declared.backends.begin() + listed, declared.backends.end(), {}, &config::Backend::name);
  return declared;
}

}  // namespace ringway::control
