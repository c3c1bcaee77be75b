// Looking for edits that move more keys than their author may think.
#include "cli/plan_warnings.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "control/by_name.h"
#include "control/change.h"

namespace ringway::cli {
namespace {

using control::percentage;
using Warnings = std::vector<std::string>;

std::string spell_key(const config::Pool& pool) {
  std::vector<std::string> sources;
  sources.reserve(pool.key.size());
  for (const config::KeySource& source : pool.key) sources.push_back(config::to_string(source));
  return fmt::format("[{}]", fmt::join(sources, ", "));
}

void warn_of_key(const config::Pool& before, const config::Pool& after, Warnings& warnings) {
  if (before.key != after.key) {
    warnings.push_back(fmt::format("the key changes from {} to {}, {}", spell_key(before), spell_key(after),
                                   before.key.front() != after.key.front()
                                       ? "so traffic keeps its backend only by chance"
                                       : "so traffic without the first source may move too, which is not counted"));
  }
  const auto by_address = [](const config::KeySource& source) {
    return std::ranges::count(source, config::KeyPart::Kind::client_ip, &config::KeyPart::kind) != 0;
  };
  if (before.client_prefix != after.client_prefix && std::ranges::any_of(after.key, by_address)) {
    warnings.emplace_back("client_prefix changes, so traffic that is keyed by its address gets other keys");
  }
}

void warn_of_scheme(const ring::Scheme& before, const ring::Scheme& after, Warnings& warnings) {
  if (before.algorithm != after.algorithm) {
    warnings.emplace_back("the algorithm changes, so keys keep their backend only by chance");
    return;
  }
  const auto compare = [&](std::string_view setting, uint32_t from, uint32_t to) {
    if (from == to) return;
    warnings.push_back(
        fmt::format("{} changes from {} to {}, which moves keys between all backends", setting, from, to));
  };
  compare("vnodes", before.vnodes, after.vnodes);
  compare("probes", before.probes, after.probes);
  compare("min_size", before.min_size, after.min_size);
  compare("table_size", before.table_size, after.table_size);
}

// An id that is not given comes from the backend's place in the list.
void warn_of_new_ids(const config::Pool& before, const config::Pool& after, Warnings& warnings) {
  const control::ByName earlier(before.backends, &config::Backend::name);
  const auto renumbered = std::ranges::find_if(after.backends, [&](const config::Backend& backend) {
    const config::Backend* old = earlier.find(backend.name);
    return old != nullptr && old->id != 0 && backend.id != 0 && old->id != backend.id;
  });
  if (renumbered == after.backends.end()) return;
  warnings.push_back(fmt::format("the id of {} changes from {} to {}; keys follow the id, so give each backend its own",
                                 renumbered->name, earlier.find(renumbered->name)->id, renumbered->id));
}

void warn_of_renames(const config::Pool& before, const config::Pool& after, Warnings& warnings) {
  constexpr size_t kNamed = 5;
  const control::ByName earlier(before.backends, &config::Backend::name);
  const control::ByName later(after.backends, &config::Backend::name);
  std::map<std::string, std::string_view> gone_from;
  for (const config::Backend& backend : before.backends) {
    if (later.find(backend.name) == nullptr) gone_from.emplace(backend.address.to_string(), backend.name);
  }
  size_t renamed = 0;
  for (const config::Backend& backend : after.backends) {
    const auto gone = gone_from.find(backend.address.to_string());
    if (gone == gone_from.end() || earlier.find(backend.name) != nullptr || ++renamed > kNamed) continue;
    warnings.push_back(
        fmt::format("the backend at {} is renamed from {} to {}; keys follow the name, so keep the old one",
                    gone->first, gone->second, backend.name));
  }
  if (renamed > kNamed) warnings.push_back(fmt::format("{} more backends are renamed", renamed - kNamed));
}

void warn_of_refusals(const config::Pool& after, const control::PoolPlan& plan, Warnings& warnings) {
  double unserved = 1;
  for (const auto& [name, share] : plan.after) unserved -= share;
  const auto is_active = [](const config::Backend& backend) { return backend.state == config::State::active; };
  if (std::ranges::none_of(after.backends, is_active)) {
    warnings.emplace_back("no backend is active, so keys have nowhere to go");
  } else if (after.strict && !std::ranges::all_of(after.backends, is_active)) {
    warnings.push_back(fmt::format("it is strict, so {} of keys have nowhere to go while their owner is not active",
                                   percentage(unserved)));
  }
}

void warn_of_guard(const config::Pool& before, const config::Pool& after, std::optional<double> moved,
                   Warnings& warnings) {
  const std::optional<double> limit = control::move_limit(before, after);
  if (!limit) return;
  if (const std::string_view why = control::why_unmeasurable(before, after); !why.empty()) {
    warnings.push_back(fmt::format("it has a max_moved and {}, so the reload would need --force", why));
    return;
  }
  if (!moved || !control::moves_too_much(*moved, *limit)) return;
  warnings.push_back(fmt::format(
      "{} is past its max_moved of {}, so the reload would need --force unless states set by command make it less",
      percentage(*moved), percentage(*limit)));
}

// The pool for each route of a listener, and for the traffic that matches none.
std::map<std::string, std::string_view> destinations(const config::Listener& listener) {
  std::map<std::string, std::string_view> pools;
  if (!listener.pool.empty()) pools.emplace("its traffic", listener.pool);
  for (const config::Route& route : listener.routes) {
    pools.emplace(fmt::format("the route for {}{}", route.host, route.path_prefix), route.pool);
  }
  return pools;
}

}  // namespace

bool places_alike(const config::Pool& before, const config::Pool& after) {
  return before.key == after.key && before.client_prefix == after.client_prefix && before.ring == after.ring &&
         before.strict == after.strict && before.backends == after.backends && before.discovery == after.discovery;
}

Warnings pool_warnings(const config::Pool* before, const config::Pool* after, const control::PoolPlan& plan,
                       bool keys_given) {
  if (before == nullptr) return {"added, so whatever is sent to it is placed afresh"};
  if (after == nullptr) return {"removed, so its traffic is placed afresh or refused"};
  Warnings warnings;
  warn_of_key(*before, *after, warnings);
  warn_of_scheme(before->ring, after->ring, warnings);
  warn_of_new_ids(*before, *after, warnings);
  warn_of_renames(*before, *after, warnings);
  warn_of_guard(*before, *after, plan.moved, warnings);
  if (plan.moved) {
    warn_of_refusals(*after, plan, warnings);
    if (keys_given && !plan.counted)
      warnings.emplace_back("--keys is not used, as its key source changes or is random");
  } else {
    warnings.push_back(fmt::format("it takes backends from DNS, so the files cannot tell what moves{}",
                                   places_alike(*before, *after) ? "; this edit itself moves nothing" : ""));
  }
  return warnings;
}

Warnings listener_warnings(const config::Config& before, const config::Config& after, const std::string& pool) {
  Warnings warnings;
  const control::ByName earlier(before.listeners, &config::Listener::name);
  for (const config::Listener& listener : after.listeners) {
    const config::Listener* old = earlier.find(listener.name);
    if (old == nullptr) continue;
    const auto was = destinations(*old);
    for (const auto& [what, to] : destinations(listener)) {
      const auto from = was.find(what);
      if (from == was.end() || from->second == to || (!pool.empty() && pool != to && pool != from->second)) continue;
      warnings.push_back(fmt::format("listener {}: {} goes to pool {} instead of {}, a move that is not counted",
                                     listener.name, what, to, from->second));
    }
  }
  return warnings;
}

}  // namespace ringway::cli
