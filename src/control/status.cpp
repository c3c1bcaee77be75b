// The members of the status, the ring's sample and the hot keys.
#include "control/status.h"

#include <algorithm>

#include "config/labels.h"
#include "control/drains.h"
#include "control/json.h"
#include "control/plan.h"
#include "control/process.h"

namespace ringway::control {
namespace {

using Counters = route::BackendCounters;

constexpr unsigned kRingSlots = 720;
constexpr size_t kMaxHotKeys = 20;
// Below this a key is lost in the sketch's error.
constexpr double kLeastHotShare = 0.005;

double seconds(base::Clock::duration time) { return std::chrono::duration<double>(time).count(); }

uint64_t sum(const route::BackendState& state, base::Counter Counters::* counter) {
  return state.counters.sum([&](const Counters& counters) -> auto& { return counters.*counter; });
}

uint64_t count_errors(const route::BackendState& state) {
  uint64_t total = 0;
  for (size_t cause = 0; cause < base::kConsequences.size(); ++cause) {
    // As in the metrics, those that are no backend's fault are left out.
    if (base::kConsequences[cause].blame == base::Consequence::Blame::pool) continue;
    total += state.counters.sum([&](const Counters& counters) -> auto& { return counters.errors[cause]; });
  }
  return total;
}

Json ramp_json(const route::Pool& pool, ring::Index index, base::Time now) {
  const ring::Ramp& ramp = pool.conditions[index].ramp;
  if (!pool.serving[index] || pool.live == pool.settled || ramp.end <= now) return nullptr;
  return std::clamp(seconds(now - ramp.start) / seconds(ramp.end - ramp.start), 0.0, 1.0);
}

Json drain_json(const route::Pool& pool, ring::Index index, base::Time now) {
  if (pool.is_active(index)) return nullptr;
  return {{"complete", is_drained(pool, index, now)}, {"quiet_left", seconds(quiet_left(pool, index, now))}};
}

// Member by member, which is several times faster than from a list.
Json backend_json(const StatusSources::Pool& source, ring::Index index, base::Time now) {
  const route::Pool& pool = *source.account->view.routing;
  const config::Backend& config = pool.config->backends[index];
  const route::BackendState& state = *(*pool.backends)[index].state;
  const bool up = pool.conditions[index].up;
  const auto cause = source.causes.find(config.name);
  Json json;
  json["name"] = config.name;
  json["address"] = config.address.to_string();
  json["weight"] = config.weight;
  json["up"] = up;
  // The account may be a moment behind the causes.
  json["cause"] = up ? Json() : Json(cause != source.causes.end() ? cause->second : "about to change");
  json["state"] = label_of(config.state);
  json["state_by"] = source.overrides.contains(config.name) ? "command" : "file";
  json["standby"] = up && pool.is_active(index) && !pool.serving[index];
  json["share"] = std::min(source.account->shares[index], 1.0);
  json["active"] = state.in_flight();
  json["queued"] = state.gate.queued();
  json["served"] = sum(state, &Counters::served);
  json["errors"] = count_errors(state);
  json["misplaced"] = sum(state, &Counters::misplaced);
  json["ramp"] = ramp_json(pool, index, now);
  json["drain"] = drain_json(pool, index, now);
  return json;
}

Json pool_json(const StatusSources::Pool& source, base::Time now) {
  const Account& account = *source.account;
  const config::Pool& config = *account.view.routing->config;
  Json json{{"name", config.name},
            {"algorithm", ring::kAlgorithmNames[static_cast<size_t>(config.ring.algorithm)]},
            {"strict", config.strict},
            {"fingerprint", account.fingerprint},
            {"live_fingerprint", account.live_fingerprint}};
  for (const config::KeySource& key : config.key) json["key"].push_back(config::to_string(key));
  Json& backends = json["backends"] = Json::array();
  for (ring::Index index = 0; index < config.backends.size(); ++index) {
    backends.push_back(backend_json(source, index, now));
  }
  Json& changes = json["changes"] = Json::array();
  for (const auto& event : account.timeline.events()) {
    changes.push_back({{"time", event->time},
                       {"cause", kChangeCauseLabels[static_cast<size_t>(event->cause)]},
                       {"changes", event->notes.list()},
                       {"moved", or_null(event->moved)}});
  }
  return json;
}

Json listener_json(const route::Listener& listener) {
  return {{"name", listener.config->name},
          {"listen", listener.config->listen.to_string()},
          {"protocol", config::kProtocolNames[static_cast<size_t>(listener.config->protocol)]},
          {"active", listener.state->open()}};
}

Json predecessor_json(const Report& report) {
  uint64_t open = 0;
  for (const auto& [listener, count] : report.listeners) open += count;
  return {{"pid", report.from.pid}, {"version", report.from.version}, {"active", open}};
}

}  // namespace

std::string render_status(const StatusSources& sources) {
  const base::Time now = base::Clock::now();
  Json json{
      {"version", version()},
      {"pid", getpid()},
      {"started", sources.start_time},
      {"now", unix_time()},
      {"workers", sources.workers},
      {"phase", sources.phase},
      {"last_reload", {{"ok", sources.reloads.last_succeeded}, {"success_time", sources.reloads.last_success_time}}}};
  Json& listeners = json["listeners"] = Json::array();
  for (const route::Listener& listener : sources.listeners) listeners.push_back(listener_json(listener));
  Json& predecessors = json["old_processes"] = Json::array();
  for (const Handover::Elder& elder : sources.predecessors) predecessors.push_back(predecessor_json(elder.report));
  Json& pools = json["pools"] = Json::array();
  for (const StatusSources::Pool& pool : sources.pools) pools.push_back(pool_json(pool, now));
  return line_of(json);
}

std::string render_ring(const route::Pool& pool) {
  Json json{{"slots", Json::array()}, {"backends", Json::array()}};
  for (unsigned slot = 0; slot < kRingSlots; ++slot) {
    const ring::Index owner = serving_owner(pool, pool.whole->hash(std::to_string(slot)));
    json["slots"].push_back(owner == ring::kNobody ? -1 : static_cast<int>(owner));
  }
  for (const config::Backend& backend : pool.config->backends) json["backends"].push_back(backend.name);
  return line_of(json);
}

std::string render_hot_keys(const route::Pool& pool) {
  const route::HotKeys::Report report = pool.state->hot_keys.report(base::Clock::now());
  const std::vector<config::KeySource>& sources = pool.config->key;
  Json keys = Json::array();
  for (const route::HotKeys::Entry& entry : report.entries) {
    const double certain = entry.count - entry.inherited;
    if (keys.size() == kMaxHotKeys || certain <= kLeastHotShare * report.total) break;
    if (std::ranges::count(sources, entry.source) == 0) continue;  // a reload took it away
    const ring::Index owner = serving_owner(pool, entry.hash);
    keys.push_back({{"source", config::to_string(entry.source)},
                    {route::is_sensitive(entry.source) ? "digest" : "key", entry.key},
                    {"share", std::min(certain / report.total, 1.0)},
                    {"backend", owner == ring::kNobody ? Json() : Json(pool.config->backends[owner].name)}});
  }
  return line_of({{"keys", std::move(keys)}});
}

}  // namespace ringway::control
