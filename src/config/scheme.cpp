#include "config/scheme.h"

#include <fmt/core.h>

#include <cmath>
#include <unordered_map>

#include "config/bounds.h"
#include "config/mapping.h"

namespace ringway::config {
namespace {

using ring::Algorithm;

constexpr uint32_t kMaxTableSize = 5'000'011;
constexpr double kMaxHaproxyWeight = 256;

std::string_view name_of(Algorithm algorithm) { return ring::kAlgorithmNames[static_cast<size_t>(algorithm)]; }

bool is_prime(uint32_t number) {
  for (uint32_t factor = 2; factor * factor <= number; ++factor) {
    if (number % factor == 0) return false;
  }
  return true;
}

std::optional<uint32_t> table_size(const Value& value) {
  const auto size = Integer{2, kMaxTableSize}(value);
  if (!size || is_prime(*size)) return size;
  uint32_t next = *size;
  while (!is_prime(next)) ++next;
  return value.expected("a prime number", fmt::format("the next is {}", next));
}

void only_with(Algorithm owner, Algorithm chosen, const std::optional<Value>& value) {
  if (value && chosen != owner) {
    value->reject(
        fmt::format("has no effect with {}; remove it, or use the algorithm {}", name_of(chosen), name_of(owner)));
  }
}

void read_keys(Mapping& keys, ring::Scheme& scheme) {
  const bool known =
      keys.read("algorithm", scheme.algorithm, one_of<Algorithm>(ring::kAlgorithmNames)) || !keys.mentions("algorithm");
  const auto read = [&](Algorithm owner, std::string_view key, uint32_t& target, const auto& reader) {
    only_with(owner, known ? scheme.algorithm : owner, keys.read(key, target, reader));
  };
  read(Algorithm::ring, "vnodes", scheme.vnodes, Integer{1, kMaxPoints});
  read(Algorithm::ring, "probes", scheme.probes, Integer{1, ring::kMaxProbes});
  read(Algorithm::envoy, "min_size", scheme.min_size, Integer{1, ring::kMaxEnvoySize});
  read(Algorithm::maglev, "table_size", scheme.table_size, table_size);
}

void check_weight(Algorithm algorithm, double weight, const std::optional<Value>& value) {
  if (!value) return;
  const bool whole = weight == std::floor(weight);
  if (algorithm == Algorithm::nginx && !whole) {
    value->expected("a whole number", "nginx has no other weights");
  } else if (algorithm == Algorithm::haproxy && (!whole || weight > kMaxHaproxyWeight)) {
    value->expected("a whole number from 1 to 256", "HAProxy has no other weights");
  } else if (algorithm == Algorithm::tokens && weight != 1) {
    value->reject("a backend's tokens decide its share; remove the weight");
  }
}

void check_source(Algorithm algorithm, const DeclaredSource& source) {
  if (algorithm != Algorithm::haproxy && algorithm != Algorithm::tokens) {
    return check_weight(algorithm, source.settings.each.weight, source.weight);
  }
  source.source.reject(fmt::format("the algorithm {} needs each backend's {}, which DNS cannot give; list the backends",
                                   name_of(algorithm), algorithm == Algorithm::haproxy ? "id" : "tokens"));
}

// As HAProxy does: a backend without an id gets its place in the list, and moves on past those that others have.
void assign_ids(std::vector<DeclaredBackend>& backends) {
  std::unordered_map<uint32_t, const DeclaredBackend*> given;
  for (const DeclaredBackend& backend : backends) {
    if (!backend.id) continue;
    const auto [first, fresh] = given.emplace(backend.settings.id % ring::kHaproxyIdPeriod, &backend);
    if (fresh) continue;
    const uint32_t id = first->second->settings.id;
    const uint32_t line = first->second->id->node().line;
    backend.id->reject(id == backend.settings.id
                           ? fmt::format("duplicate id {}; it is already on line {}", id, line)
                           : fmt::format("this id has the same points as {} on line {}; choose another", id, line));
  }
  uint32_t next = 1;
  for (DeclaredBackend& backend : backends) {
    if (!backend.id) {
      while (given.contains(next)) ++next;
      backend.settings.id = next;
    }
    ++next;
  }
}

void check_tokens(const std::vector<DeclaredBackend>& backends, bool complete) {
  std::unordered_map<int64_t, uint32_t> lines;
  for (const DeclaredBackend& backend : backends) {
    if (!backend.tokens) {
      if (complete)
        backend.address->reject(
            "the algorithm tokens needs the backend's tokens, as in {address: ..., tokens: [-5, 70]}");
      continue;
    }
    const std::vector<Value> items = *backend.tokens->items();
    for (size_t i = 0; i < items.size(); ++i) {
      const auto [first, fresh] = lines.emplace(backend.settings.tokens[i], items[i].node().line);
      if (!fresh)
        items[i].reject(fmt::format("duplicate token {}; it is already on line {}", first->first, first->second));
    }
  }
}

// A source of backends is of no use unless there is room for one.
std::vector<ring::Node> least_nodes(const DeclaredBackends& backends) {
  std::vector<Backend> all;
  all.reserve(backends.fixed.size() + backends.discovery.size());
  for (const DeclaredBackend& backend : backends.fixed) all.push_back(backend.settings);
  for (const DeclaredSource& source : backends.discovery) all.push_back(source.settings.each);
  return nodes_of(all);
}

void check_size(const ring::Scheme& scheme, const std::vector<ring::Node>& nodes, const Value& where) {
  if (const uint64_t points = ring::count_points(scheme, nodes); points > kMaxPoints) {
    where.key().reject(fmt::format("the ring would have {} points, and 16 million is the limit; lower {}the weights",
                                   points, scheme.algorithm == Algorithm::ring ? "ring.vnodes or " : ""));
  }
  if (scheme.algorithm == Algorithm::maglev && nodes.size() > scheme.table_size) {
    where.key().reject(
        fmt::format("{} slots cannot hold {} backends; raise table_size", scheme.table_size, nodes.size()));
  }
}

// Where a backend's points depend on the others' weights, it may be left with none.
void check_all_have_points(const ring::Scheme& scheme, const std::vector<ring::Node>& nodes,
                           const std::vector<DeclaredBackend>& fixed) {
  const std::vector<uint64_t> points = ring::points_of_each(scheme, nodes);
  for (size_t i = 0; i < std::min(points.size(), fixed.size()); ++i) {
    if (points[i] > 0) continue;
    fixed[i]
        .weight.value_or(*fixed[i].address)
        .reject(fmt::format(
            "beside the others' weights, {} gives this backend no point, and so no key; bring the weights closer",
            name_of(scheme.algorithm)));
  }
}

}  // namespace

std::optional<ring::Scheme> ring_scheme(const Value& value) { return section(read_keys)(value); }

void fit_to_scheme(const ring::Scheme& scheme, DeclaredBackends& backends, bool complete, const Value& where) {
  const size_t problems = where.context().problems.size();
  for (const DeclaredBackend& backend : backends.fixed) {
    check_weight(scheme.algorithm, backend.settings.weight, backend.weight);
    only_with(Algorithm::haproxy, scheme.algorithm, backend.id);
    only_with(Algorithm::tokens, scheme.algorithm, backend.tokens);
  }
  for (const DeclaredSource& source : backends.discovery) check_source(scheme.algorithm, source);
  if (scheme.algorithm == Algorithm::haproxy) assign_ids(backends.fixed);
  if (scheme.algorithm == Algorithm::tokens) check_tokens(backends.fixed, complete);

  const std::vector<ring::Node> nodes = least_nodes(backends);
  check_size(scheme, nodes, where);
  if (complete && where.context().problems.size() == problems) check_all_have_points(scheme, nodes, backends.fixed);
}

}  // namespace ringway::config
