// Comparing two configurations.
#include "control/differences.h"

#include <fmt/core.h>

#include "config/labels.h"
#include "control/by_name.h"
#include "control/plan.h"

namespace ringway::control {
namespace {

using Comparisons = std::initializer_list<std::pair<std::string_view, bool>>;

void note_state(const config::Backend& backend, Notes& notes) {
  notes.add(fmt::format("{} now has state {}", backend.name, label_of(backend.state)));
}

void note_backends(const config::Pool& before, const config::Pool& after, Notes& notes) {
  const ByName earlier(before.backends, &config::Backend::name);
  const ByName later(after.backends, &config::Backend::name);
  for (const config::Backend& backend : after.backends) {
    const config::Backend* old = earlier.find(backend.name);
    if (old == nullptr) {
      notes.add("added " + backend.name);
      if (backend.state != config::State::active) note_state(backend, notes);
      continue;
    }
    if (old->state != backend.state) note_state(backend, notes);
    if (old->max_active != backend.max_active) notes.add(fmt::format("{} has another max_active", backend.name));
    if (old->tier != backend.tier) notes.add(fmt::format("{} has another priority", backend.name));
    if (old->weight != backend.weight) notes.add(fmt::format("{} now has weight {}", backend.name, backend.weight));
    if (old->id != backend.id) notes.add(fmt::format("{} now has id {}", backend.name, backend.id));
    if (old->tokens != backend.tokens) notes.add(fmt::format("{} has other tokens", backend.name));
    if (old->address != backend.address) {
      notes.add(fmt::format("{} is now at {}", backend.name, backend.address.to_string()));
    }
  }
  for (const config::Backend& backend : before.backends) {
    if (later.find(backend.name) == nullptr) notes.add("removed " + backend.name);
  }
}

void note_listeners(const Blueprint& before, const Blueprint& after, std::vector<std::string>& lines) {
  const ByName earlier(before.listeners, &ListenerBlueprint::name);
  const ByName later(after.listeners, &ListenerBlueprint::name);
  for (const auto& [listener, router] : after.listeners) {
    const auto* old = earlier.find(listener->name);
    if (old != nullptr && old->config == listener) continue;
    const char* what = old == nullptr                            ? "added on"
                       : old->config->listen != listener->listen ? "moved to"
                                                                 : "changed on";
    lines.push_back(fmt::format("listener {}: {} {}", listener->name, what, listener->listen.to_string()));
  }
  for (const auto& [listener, router] : before.listeners) {
    if (later.find(listener->name) == nullptr) lines.push_back(fmt::format("listener {}: removed", listener->name));
  }
}

}  // namespace

Notes pool_differences(const config::Pool& before, const config::Pool& after) {
  Notes notes;
  for (const auto& [name, same] :
       Comparisons{{"key", before.key == after.key},
                   {"client_prefix", before.client_prefix == after.client_prefix},
                   {"ring", before.ring == after.ring},
                   {"protocol, tls or proxy_protocol", config::same_transport(before, after)},
                   {"preference_header", before.preference_header == after.preference_header},
                   {"strict", before.strict == after.strict},
                   {"when_all_down", before.when_all_down == after.when_all_down},
                   {"health", before.health == after.health},
                   {"passive", before.passive == after.passive},
                   {"timeouts", before.timeouts == after.timeouts},
                   {"keepalive", before.keepalive == after.keepalive},
                   {"retry", before.retry == after.retry},
                   {"pin", before.pin == after.pin},
                   {"drain", before.drain == after.drain},
                   {"slow_start", before.slow_start == after.slow_start},
                   {"spill", before.spill == after.spill},
                   {"capacity", before.capacity == after.capacity},
                   {"flapping", before.flapping == after.flapping},
                   {"tunnels", before.tunnels == after.tunnels},
                   {"max_moved", before.max_moved == after.max_moved},
                   {"discovery", before.discovery == after.discovery}}) {
    if (!same) notes.add(fmt::format("changed {}", name));
  }
  if (changes_later_keys(before, after)) notes.add("traffic on a later key source may move and is not counted");
  note_backends(before, after, notes);
  if (notes.empty() && before != after) notes.add("rearranged");
  return notes;
}

std::vector<std::string> other_differences(const Blueprint& before, const Blueprint& after) {
  std::vector<std::string> lines;
  note_listeners(before, after, lines);
  const config::Config& a = before.settings;
  const config::Config& b = after.settings;
  for (const auto& [name, same] : Comparisons{{"watch", a.watch == b.watch},
                                              {"log_level", a.log_level == b.log_level},
                                              {"admin", a.admin == b.admin},
                                              {"access_log", a.access_log == b.access_log},
                                              {"dns", a.dns == b.dns},
                                              {"reload", a.reload == b.reload},
                                              {"stop", a.stop == b.stop},
                                              {"upgrade", a.upgrade == b.upgrade},
                                              {"limits", a.limits == b.limits}}) {
    if (!same) lines.push_back(fmt::format("{}: changed", name));
  }
  return lines;
}

}  // namespace ringway::control
