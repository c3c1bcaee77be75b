// The keys at the top of the file, and the small sections that concern the whole process.
#include "config/top_level.h"

#include <array>

#include "base/text.h"
#include "config/addresses.h"
#include "config/cross_checks.h"
#include "config/mapping.h"
#include "config/scalars.h"

namespace ringway::config {
namespace {

constexpr std::array<std::string_view, 4> kLogLevels{"debug", "info", "warning", "error"};

// Returns nothing for "auto" too, which is the default.
std::optional<unsigned> worker_count(const Value& value) {
  if (value.is_word("auto")) return std::nullopt;
  if (!value.text().empty() && base::is_digit(value.text().front())) return Integer{1, 1024}(value);
  return value.expected("\"auto\" or a number");
}

void read_admin(Mapping& keys, Admin& admin) {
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

void read_keys(Mapping& keys, Config& config) {
  std::vector<DeclaredListener> listeners;
  std::vector<DeclaredPool> pools;
  keys.ignore("x-");
  keys.require("listeners", listeners, listener_list);
  keys.require("pools", pools, pool_list);
  keys.read("workers", config.workers, worker_count);
  keys.read("watch", config.watch, boolean);
  keys.read("log_level", config.log_level, one_of<base::LogLevel>(kLogLevels));
  const bool admin_is_known = keys.read("admin", config.admin, section(read_admin)) || !keys.mentions("admin");
  keys.read("dns", config.dns, section(read_dns));
  keys.read("reload", config.reload, section(read_reload));
  keys.read("stop", config.stop, section(read_stop));

  cross_check(listeners, pools, admin_is_known ? config.admin : Admin{std::nullopt});
  for (DeclaredListener& listener : listeners) config.listeners.push_back(std::move(listener.settings));
  for (DeclaredPool& pool : pools) config.pools.push_back(std::move(pool.settings));
}

}  // namespace

std::optional<Config> top_level(const Value& root) { return section(read_keys)(root); }

}  // namespace ringway::config
