// The schemes behind `build`. Each has a file of its own, with its hash, its points and its table.
#pragma once

#include "ring/placement.h"

namespace ringway::ring {

using Nodes = std::span<const Node>;
using Built = std::shared_ptr<const Placement>;
using Counts = std::vector<uint64_t>;

Built build_modulo(const Scheme& scheme, Nodes nodes);
Built build_maglev(const Scheme& scheme, Nodes nodes);
Built build_rendezvous(const Scheme& scheme, Nodes nodes);

Counts count_ring(const Scheme& scheme, Nodes nodes);
Built build_ring(const Scheme& scheme, Nodes nodes);

uint64_t hash_nginx(std::string_view key);
Counts count_nginx(const Scheme& scheme, Nodes nodes);
Built build_nginx(const Scheme& scheme, Nodes nodes);

uint64_t hash_haproxy(std::string_view key);
uint64_t hash_haproxy_address(const base::Ip& address);
Counts count_haproxy(const Scheme& scheme, Nodes nodes);
Built build_haproxy(const Scheme& scheme, Nodes nodes);

uint64_t hash_envoy(std::string_view key);
Counts count_envoy(const Scheme& scheme, Nodes nodes);
Built build_envoy(const Scheme& scheme, Nodes nodes);

uint64_t hash_ketama(std::string_view key);
Counts count_ketama(const Scheme& scheme, Nodes nodes);
Built build_ketama(const Scheme& scheme, Nodes nodes);

uint64_t hash_cassandra(std::string_view key);
Counts count_tokens(const Scheme& scheme, Nodes nodes);
Built build_tokens(const Scheme& scheme, Nodes nodes);

// `count(node)` for each.
template <class Count>
Counts count_each(Nodes nodes, Count count) {
  Counts counts;
  for (const Node& node : nodes) counts.push_back(static_cast<uint64_t>(count(node)));
  return counts;
}

// For a scheme in which a backend's points depend on the others: `build` is called anew for each set of usable ones.
Built rebuilt_on_change(Built (*build)(const Scheme&, Nodes), const Scheme& scheme, Nodes nodes);

}  // namespace ringway::ring
