// Comparing two configurations.
#include "control/differences.h"

#include <fmt/core.h>

#include "control/by_name.h"

namespace ringway::control {
namespace {

using Comparisons = std::initializer_list<std::pair<std::string_view, bool>>;

void note_backends(const config::Pool& before, const config::Pool& after, Notes& notes) {
  const ByName earlier(before.backends, &config::Backend::name);
  const ByName later(after.backends, &config::Backend::name);
  for (const config::Backend& backend : after.backends) {
    const config::Backend* old = earlier.find(backend.name);
    if (old == nullptr) {
      notes.add("added " + backend.name);
      continue;
    }
    if (old->weight != backend.weight) notes.add(fmt::format("{} now has weight {}", backend.name, backend.weight));
    if (old->address != backend.address) {
      notes.add(fmt::format("{} is now at {}", backend.name, backend.address.to_string()));
    }
  }
  for (const config::Backend& backend : before.backends) {
    if (later.find(backend.name) == nullptr) notes.add("removed " + backend.name);
  }
}

void note_listeners(const Blueprint& before, const Blueprint& after, std::vector<std::string>& lines) {
  const ByName earlier(before.listeners, &config::Listener::name);
  const ByName later(after.listeners, &config::Listener::name);
  for (const auto& listener : after.listeners) {
    const auto* old = earlier.find(listener->name);
    if (old != nullptr && *old == listener) continue;
    const char* what = old == nullptr ? "added on" : (*old)->listen != listener->listen ? "moved to" : "changed on";
    lines.push_back(fmt::format("listener {}: {} {}", listener->name, what, listener->listen.to_string()));
  }
  for (const auto& listener : before.listeners) {
    if (later.find(listener->name) == nullptr) lines.push_back(fmt::format("listener {}: removed", listener->name));
  }
}

}  // namespace

Notes pool_differences(const config::Pool& before, const config::Pool& after) {
  Notes notes;
  for (const auto& [name, same] : Comparisons{{"key", before.key == after.key},
                                              {"client_prefix", before.client_prefix == after.client_prefix},
                                              {"ring", before.ring == after.ring},
                                              {"strict", before.strict == after.strict},
                                              {"when_all_down", before.when_all_down == after.when_all_down},
                                              {"health", before.health == after.health},
                                              {"passive", before.passive == after.passive},
                                              {"timeouts", before.timeouts == after.timeouts},
                                              {"keepalive", before.keepalive == after.keepalive},
                                              {"retry", before.retry == after.retry}}) {
    if (!same) notes.add(fmt::format("changed {}", name));
  }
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
                                              {"dns", a.dns == b.dns},
                                              {"reload", a.reload == b.reload},
                                              {"stop", a.stop == b.stop}}) {
    if (!same) lines.push_back(fmt::format("{}: changed", name));
  }
  return lines;
}

}  // namespace ringway::control
