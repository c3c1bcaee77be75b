// Choosing a scheme, and the parts that all schemes share.
#include "ring/placement.h"

#include <algorithm>
#include <numeric>

#include "ring/format.h"
#include "ring/schemes.h"

namespace ringway::ring {
namespace {

uint64_t hash_bytes_of(const base::Ip& address) { return hash_key(address.bytes()); }

template <auto Hash>
uint64_t hash_text_of(const base::Ip& address) {
  base::Ip::Text text;
  return Hash(address.format(text));
}

Counts no_points(const Scheme& /*scheme*/, Nodes /*nodes*/) { return {}; }

struct Recipe {
  uint64_t (*hash)(std::string_view);
  uint64_t (*hash_address)(const base::Ip&);
  Counts (*count)(const Scheme&, Nodes);
  Built (*build)(const Scheme&, Nodes);
};

// In the order of Algorithm.
constexpr std::array<Recipe, kAlgorithmNames.size()> kRecipes{{
    {hash_key, hash_bytes_of, count_ring, build_ring},
    {hash_key, hash_bytes_of, no_points, build_modulo},
    {hash_nginx, hash_text_of<hash_nginx>, count_nginx, build_nginx},
    {hash_haproxy, hash_haproxy_address, count_haproxy, build_haproxy},
    {hash_envoy, hash_text_of<hash_envoy>, count_envoy, build_envoy},
    {hash_ketama, hash_text_of<hash_ketama>, count_ketama, build_ketama},
    {hash_cassandra, hash_text_of<hash_cassandra>, count_tokens, build_tokens},
    {hash_envoy, hash_text_of<hash_envoy>, no_points, build_maglev},
    {hash_key, hash_bytes_of, no_points, build_rendezvous},
}};

const Recipe& recipe(Algorithm algorithm) { return kRecipes[static_cast<size_t>(algorithm)]; }

}  // namespace

uint64_t Placement::hash(std::string_view key) const { return recipe(algorithm_).hash(key); }

uint64_t Placement::hash(const base::Ip& address) const { return recipe(algorithm_).hash_address(address); }

// A key's successors are what `find` gives as each earlier choice is refused.
std::vector<Index> Placement::preference(uint64_t hash, size_t most) const {
  std::vector<Index> order;
  while (order.size() < most) {
    const Index next = find(hash, [&](Index backend) { return std::ranges::find(order, backend) == order.end(); });
    if (next == kNobody) break;
    order.push_back(next);
  }
  return order;
}

bool hash_alike(Algorithm a, Algorithm b) { return recipe(a).hash == recipe(b).hash; }

Counts points_of_each(const Scheme& scheme, Nodes nodes) { return recipe(scheme.algorithm).count(scheme, nodes); }

uint64_t count_points(const Scheme& scheme, Nodes nodes) {
  const Counts counts = points_of_each(scheme, nodes);
  return std::reduce(counts.begin(), counts.end());
}

Built build(const Scheme& scheme, Nodes nodes) { return recipe(scheme.algorithm).build(scheme, nodes); }

}  // namespace ringway::ring
