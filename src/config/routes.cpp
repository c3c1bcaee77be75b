// The keys of a route, and the search for routes that can never match.
#include "config/routes.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "config/addresses.h"
#include "config/bounds.h"
#include "config/header_edits.h"
#include "config/mapping.h"
#include "config/scalars.h"
#include "http/uri.h"

namespace ringway::config {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

struct DeclaredRoute {
  Route settings;
  std::optional<Value> pool;
  bool match_is_known = false;  // its host and path_prefix have no problem
};

std::string normal_form(std::string_view path, http::Reading reading) {
  std::string normal;
  http::normal_path(path, reading, normal);
  return normal;
}

// The standard reading drops a slash only with a dot segment, however that is spelled.
bool has_dot_segment(std::string_view path) {
  const std::string closed = std::string(path) + '/';
  return std::ranges::count(normal_form(closed, http::Reading::standard), '/') < std::ranges::count(closed, '/');
}

std::optional<std::string> path_prefix(const Value& value) {
  if (!url_path(value)) return std::nullopt;
  const std::string_view text = value.text();
  if (const size_t star = text.find('*'); star != kNowhere) {
    return value.reject(
        fmt::format("a prefix has no wildcards; {} matches every path that starts with it, and %2A is a star",
                    quote(text.substr(0, star))));
  }
  const auto never = [&](std::string_view cause) {
    return value.reject(fmt::format("{} can never match: {}", quote(text), cause));
  };
  if (text.find_first_of("?#") != kNowhere) return never(R"(a path ends before "?" or "#")");
  if (has_dot_segment(text)) return never(R"(the segments "." and ".." are resolved before matching)");
  std::string normal = normal_form(text, http::Reading::standard);
  if (normal != normal_form(text, http::Reading::loose)) {
    return never(R"(servers disagree on paths with "//", "\", %2F, %5C or "..;", so these are refused)");
  }
  return normal;
}

void read_keys(Mapping& keys, DeclaredRoute& declared) {
  Route& route = declared.settings;
  const bool host = keys.read("host", route.host, host_pattern).has_value();
  const bool prefix = keys.read("path_prefix", route.path_prefix, path_prefix).has_value();
  declared.pool = keys.require("pool", route.pool, pool_reference);
  keys.read("request_headers", route.request_headers, request_edits);
  keys.read("response_headers", route.response_headers, response_edits);

  const bool has_slip = host != keys.mentions("host") || prefix != keys.mentions("path_prefix");
  declared.match_is_known = !has_slip && (host || prefix);
  if (!has_slip && !host && !prefix && keys.value().is(Node::Kind::mapping)) {
    keys.value().reject("a route needs host or path_prefix; the listener's own pool takes whatever is left");
  }
}

void read_tcp_keys(Mapping& keys, DeclaredRoute& declared) {
  declared.match_is_known = keys.require("sni", declared.settings.host, host_pattern).has_value();
  declared.pool = keys.require("pool", declared.settings.pool, pool_reference);
}

// The requests that the routes so far have taken.
class Coverage {
 public:
  // The line of a route that takes every request that this one matches.
  std::optional<uint32_t> find(const Route& route) const {
    if (const auto line = find_under("", prefix_of(route))) return line;
    for (std::string_view host = key_of(route); !host.empty();
         host.remove_prefix(std::min(host.find('.', 1), host.size()))) {
      if (const auto line = find_under(host, prefix_of(route))) return line;
    }
    return std::nullopt;
  }

  // For a route that `find` did not find covered.
  void add(const Route& route, uint32_t line) {
    Prefixes& prefixes = by_host_[std::string(key_of(route))];
    const std::string_view prefix = prefix_of(route);
    auto longer = std::next(prefixes.emplace(prefix, line).first);
    while (longer != prefixes.end() && longer->first.starts_with(prefix)) longer = prefixes.erase(longer);
  }

 private:
  // None begins another, so only the last that sorts at or before a path can begin that path.
  using Prefixes = std::map<std::string, uint32_t, std::less<>>;

  // A wildcard is filed without its "*", so it starts with a dot.
  static std::string_view key_of(const Route& route) {
    return std::string_view(route.host).substr(route.host.starts_with('*') ? 1 : 0);
  }
  static std::string_view prefix_of(const Route& route) {
    return route.path_prefix.empty() ? std::string_view("/") : route.path_prefix;
  }

  std::optional<uint32_t> find_under(std::string_view host, std::string_view path) const {
    const auto prefixes = by_host_.find(std::string(host));
    if (prefixes == by_host_.end()) return std::nullopt;
    const auto after = prefixes->second.upper_bound(path);
    if (after == prefixes->second.begin()) return std::nullopt;
    const auto& [prefix, line] = *std::prev(after);
    return path.starts_with(prefix) ? std::optional(line) : std::nullopt;
  }

  std::unordered_map<std::string, Prefixes> by_host_;
};

void check_reachable(const Value& where, const Route& route, Coverage& coverage) {
  if (const auto line = coverage.find(route)) {
    where.reject(
        fmt::format("this route can never match: the one on line {} comes first and takes all of its requests; put the "
                    "narrower one first",
                    *line));
  } else {
    coverage.add(route, where.node().line);
  }
}

}  // namespace

std::optional<DeclaredRoutes> route_list(const Value& value, Protocol protocol) {
  const auto items = value.items();
  if (!items) return std::nullopt;
  if (items->size() > kMaxRoutes) {
    return (*items)[kMaxRoutes].reject(
        fmt::format("a listener may have 10,000 routes, and this has {}", items->size()));
  }
  DeclaredRoutes routes;
  Coverage coverage;
  for (const Value& item : *items) {
    DeclaredRoute route = *section(protocol == Protocol::http ? read_keys : read_tcp_keys)(item);
    if (route.match_is_known) check_reachable(item, route.settings, coverage);
    if (route.pool) routes.pools.push_back(*route.pool);
    routes.settings.push_back(std::move(route.settings));
  }
  return routes;
}

std::optional<std::string> pool_reference(const Value& value) {
  if (!value.is(Node::Kind::scalar)) return value.expected("the name of a pool");
  return std::string(value.text());
}

}  // namespace ringway::config
