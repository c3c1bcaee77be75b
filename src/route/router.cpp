#include "route/router.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "http/uri.h"

namespace ringway::route {

void Router::Prefixes::index() {
  std::ranges::sort(entries_, {}, &Entry::prefix);
  for (uint32_t i = 1; i < entries_.size(); ++i) {
    Entry& entry = entries_[i];
    entry.parent = i - 1;
    while (entry.parent != kNone && !entry.prefix.starts_with(entries_[entry.parent].prefix)) {
      entry.parent = entries_[entry.parent].parent;
    }
    if (entry.parent != kNone) entry.route = std::min(entry.route, entries_[entry.parent].route);
  }
}

// Every prefix of the path is the last entry that sorts at or before it, or one of that entry's parents.
uint32_t Router::Prefixes::match(std::string_view path) const {
  const auto after =
      std::ranges::upper_bound(entries_, path, {}, [](const Entry& entry) -> std::string_view { return entry.prefix; });
  uint32_t at = after == entries_.begin() ? kNone : static_cast<uint32_t>(after - entries_.begin() - 1);
  while (at != kNone && !path.starts_with(entries_[at].prefix)) at = entries_[at].parent;
  return at == kNone ? kNone : entries_[at].route;
}

Router::Router(std::span<const config::Route> routes) {
  for (uint32_t i = 0; i < routes.size(); ++i) {
    const config::Route& route = routes[i];
    const bool wildcard = route.host.starts_with('*');
    (route.host.empty() ? any_host_ : by_host_[route.host.substr(wildcard ? 1 : 0)]).add(route.path_prefix, i);
    has_wildcards_ |= wildcard;
    has_prefixes_ |= !route.path_prefix.empty();
  }
  any_host_.index();
  for (auto& [host, prefixes] : by_host_) prefixes.index();
}

uint32_t Router::match(const http::Request& request) const {
  // No name in a route is longer than 253 bytes, so the end of a longer host is all that could match.
  std::array<char, 256> storage;
  std::string_view host = request.host();
  host.remove_prefix(host.size() - std::min(host.size(), storage.size()));
  host = {storage.begin(), std::ranges::transform(host, storage.begin(), base::to_lower).out};

  const std::string_view path = request.path();
  if (!has_prefixes_ || http::is_plain_path(path)) return match(host, path);
  std::string normal;
  http::normal_path(path, http::Reading::standard, normal);
  const uint32_t route = match(host, normal);
  // Mostly, letters were decoded and no segment was resolved. All readings agree on that.
  if (http::is_plain_path(normal) && std::ranges::count(normal, '/') == std::ranges::count(path, '/') &&
      !normal.ends_with('/')) {
    return route;
  }
  for (unsigned liberties = 1; liberties <= http::Reading::loose; ++liberties) {
    http::normal_path(path, static_cast<http::Reading>(liberties), normal);
    if (match(host, normal) != route) return kAmbiguous;
  }
  return route;
}

uint32_t Router::match(std::string_view host, std::string_view path) const {
  uint32_t first = any_host_.match(path);
  if (host.starts_with('.')) host.remove_prefix(std::min(host.find('.', 1), host.size()));
  while (!host.empty()) {
    if (const auto found = by_host_.find(host); found != by_host_.end())
      first = std::min(first, found->second.match(path));
    host.remove_prefix(has_wildcards_ ? std::min(host.find('.', 1), host.size()) : host.size());
  }
  return first;
}

}  // namespace ringway::route
