// Holding the names, and comparing their answers with a blueprint's findings.
#include "control/sources.h"

#include <algorithm>

namespace ringway::control {

Sources::Sources(const Blueprint& blueprint, Hosts& hosts) : pools_(blueprint.pools.size()) {
  for (size_t pool = 0; pool < pools_; ++pool) {
    size_t entry = 0;
    for (const config::Discovery& source : blueprint.pools[pool].config->discovery) {
      const Query query = source.kind == config::Discovery::Kind::srv ? Query::services : Query::addresses;
      sources_.push_back({pool, entry++, hosts.find(source.host, query)});
    }
  }
}

bool Sources::all_tried() const {
  return std::ranges::all_of(sources_, [](const Source& source) { return source.host->tried(); });
}

bool Sources::have_news_for(const Blueprint& blueprint) const {
  return std::ranges::any_of(sources_, [&](const Source& source) {
    return blueprint.pools[source.pool].findings[source.entry].is_news(source.host->records());
  });
}

std::vector<Answers> Sources::latest() const {
  std::vector<Answers> answers(pools_);
  for (const Source& source : sources_) answers[source.pool].push_back(source.host->records());
  return answers;
}

std::vector<SourceStatus> Sources::status(const Blueprint& blueprint) const {
  std::vector<SourceStatus> all;
  std::vector<size_t> counts;  // of one pool's backends, by their `source`
  for (const auto& [index, entry, host] : sources_) {
    const PoolBlueprint& pool = blueprint.pools[index];
    if (entry == 0) {
      counts.assign(pool.findings.size() + 1, 0);
      for (const config::Backend& backend : pool.config->backends) ++counts[backend.source];
    }
    const Finding& finding = pool.findings[entry];
    const bool stale = host->failing() || !finding.accepted || finding.refused;
    all.push_back({pool.name(), pool.config->discovery[entry].to_string(), stale, counts[entry + 1]});
  }
  return all;
}

}  // namespace ringway::control
