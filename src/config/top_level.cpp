// The keys at the top of the file, and the small sections that concern the whole process.
#include "config/top_level.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "config/addresses.h"
#include "config/bounds.h"
#include "config/cross_checks.h"
#include "config/mapping.h"
#include "config/scalars.h"
#include "config/secrets.h"

namespace ringway::config {
namespace {

constexpr std::array<std::string_view, 4> kLogLevels{"debug", "info", "warning", "error"};
constexpr std::array<std::string_view, 2> kLogFormats{"json", "text"};

// A reader that returns nothing for "auto" too, which is the default.
template <class Reader>
auto or_auto(Reader reader) {
  return [reader](const Value& value) -> std::invoke_result_t<Reader, const Value&> {
    if (value.is_word("auto")) return std::nullopt;
    if (!value.text().empty() && base::is_digit(value.text().front())) return reader(value);
    return value.expected("\"auto\" or a number");
  };
}

std::optional<std::vector<std::string>> token_file(const Value& value) {
  auto tokens = secret_file(value);
  if (tokens && std::ranges::count(*tokens, "") > 0) return value.reject("\"none\" is no token; remove that line");
  return tokens;
}

std::optional<std::string> log_path(const Value& value) {
  if (value.text().empty() || value.text().find('\0') != std::string_view::npos) {
    return value.expected("a file name or \"stdout\"");
  }
  const bool standard = value.is_word("stdout") || value.text() == "-" || value.text() == "/dev/stdout";
  return standard ? "" : absolute_path(value, value.text());
}

void read_access_log(Mapping& keys, AccessLog& log) {
  keys.require("path", log.path, log_path);
  keys.read("format", log.format, one_of<AccessLog::Format>(kLogFormats));
}

// Returns nothing for "off" too, which is the default.
std::optional<AccessLog> access_log(const Value& value) {
  if (!value.is(Node::Kind::scalar)) return section(read_access_log)(value);
  if (const std::optional<bool> on = parse_boolean(value.text())) {
    return *on ? std::optional(AccessLog{}) : std::nullopt;
  }
  const std::optional<std::string> path = log_path(value);
  return path ? std::optional(AccessLog{*path}) : std::nullopt;
}

void read_admin(Mapping& keys, Admin& admin) {
  keys.read("token_file", admin.tokens, token_file);
  const std::optional<Value> listen = keys.find("listen");
  if (!listen) return;
  admin.listen = listen->is_off() ? std::nullopt : listen_address(*listen);
}

void read_dns(Mapping& keys, Dns& dns) {
  keys.read("servers", dns.servers, list_of(dns_server, /*may_be_empty=*/true));
  keys.read("refresh", dns.refresh, duration);
  keys.read("timeout", dns.timeout, duration);
}

void read_reload(Mapping& keys, Reload& reload) { keys.read("grace", reload.grace, duration_or_zero); }

void read_stop(Mapping& keys, Stop& stop) {
  keys.read("delay", stop.delay, duration_or_zero);
  keys.read("timeout", stop.timeout, duration_or_zero);
}

void read_upgrade(Mapping& keys, Upgrade& upgrade) { keys.read("grace", upgrade.grace, duration_or_zero); }

void read_limits(Mapping& keys, Limits& limits) {
  keys.read("connections", limits.connections, or_auto(Integer{1, kMaxConnections}));
  keys.read("memory", limits.memory, or_auto([](const Value& value) { return size_within(value, kMiB, kMiB * kMiB); }));
}

void read_keys(Mapping& keys, Config& config) {
  std::vector<DeclaredListener> listeners;
  std::vector<DeclaredPool> pools;
  keys.ignore("x-");
  keys.require("listeners", listeners, listener_list);
  keys.require("pools", pools, pool_list);
  keys.read("workers", config.workers, or_auto(Integer{1, 1024}));
  keys.read("watch", config.watch, boolean);
  keys.read("log_level", config.log_level, one_of<base::LogLevel>(kLogLevels));
  const bool admin_is_known = keys.read("admin", config.admin, section(read_admin)) || !keys.mentions("admin");
  keys.read("access_log", config.access_log, access_log);
  keys.read("dns", config.dns, section(read_dns));
  keys.read("reload", config.reload, section(read_reload));
  keys.read("stop", config.stop, section(read_stop));
  keys.read("upgrade", config.upgrade, section(read_upgrade));
  keys.read("limits", config.limits, section(read_limits));

  cross_check(listeners, pools, admin_is_known ? config.admin : Admin{std::nullopt});
  for (DeclaredListener& listener : listeners) config.listeners.push_back(std::move(listener.settings));
  for (DeclaredPool& pool : pools) config.pools.push_back(std::move(pool.settings));
}

}  // namespace

std::optional<Config> top_level(const Value& root) { return section(read_keys)(root); }

}  // namespace ringway::config
