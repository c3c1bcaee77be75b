// Checks across sections. Each looks only at values that were valid in themselves, so one slip is one problem.
#include "config/cross_checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "config/mapping.h"
#include "io/listen.h"

namespace ringway::config {
namespace {

using base::Endpoint;
using base::Ip;
using ListenersByAddress = std::map<Endpoint, const Listener*>;

ListenersByAddress check_addresses(std::span<const DeclaredListener> listeners, bool udp, const Admin& admin) {
  ListenersByAddress taken;
  for (const DeclaredListener& listener : listeners) {
    if (!listener.listen || (listener.settings.protocol == Protocol::udp) != udp) continue;
    const Endpoint& address = listener.settings.listen;
    const auto [first, fresh] = taken.emplace(address, &listener.settings);
    if (!fresh) {
      listener.listen->reject(fmt::format("listeners {} and {} both use {}", quote(first->second->name),
                                          quote(listener.settings.name), address.to_string()));
    } else if (admin.listen && io::overlap(address, *admin.listen)) {
      listener.listen->reject(fmt::format("{} overlaps the admin port {}; change this or admin.listen",
                                          address.to_string(), admin.listen->to_string()));
    }
  }
  return taken;
}

bool has_key_for_tcp(const Pool& pool) {
  return std::ranges::any_of(pool.key, [](const KeySource& source) {
    return std::ranges::all_of(source, [](const KeyPart& part) {
      return part.kind == KeyPart::Kind::client_ip || part.kind == KeyPart::Kind::sni ||
             part.kind == KeyPart::Kind::random;
    });
  });
}

bool fits_udp(const Pool& pool) {
  return !pool.tls && !pool.proxy_protocol &&
         std::ranges::none_of(pool.backends, [](const Backend& backend) { return backend.address.endpoint.is_unix(); });
}

// The pools by name, and the kinds of listener that lead to each.
class PoolUses {
 public:
  struct Use {
    bool has_key_for_tcp = false;
    bool fits_udp = false;
    bool http = false;
    bool tcp = false;
    bool udp = false;
  };

  explicit PoolUses(std::span<const DeclaredPool> pools) {
    for (const DeclaredPool& pool : pools) {
      uses_.emplace(pool.settings.name, Use{has_key_for_tcp(pool.settings), fits_udp(pool.settings)});
      names_.emplace_back(pool.settings.name);
      name_bytes_ += pool.settings.name.size() + 1;
    }
  }

  // Rejects a reference that cannot work.
  void add(const Value& reference, Protocol protocol) {
    const auto found = uses_.find(reference.text());
    if (found == uses_.end()) {
      all_found_ = false;
      reject_unknown(reference);
      return;
    }
    Use& use = found->second;
    (protocol == Protocol::http ? use.http : protocol == Protocol::tcp ? use.tcp : use.udp) = true;
    if (protocol != Protocol::http && !use.has_key_for_tcp) {
      reference.reject(
          fmt::format("a {} listener can supply no key source of the pool {}; add client_ip or random to its key",
                      kProtocolNames[static_cast<size_t>(protocol)], quote(reference.text())));
    }
    if (protocol == Protocol::udp && !use.fits_udp) {
      reference.reject("a udp listener cannot use a pool with tls, proxy_protocol or Unix sockets");
    }
  }

  const Use& of(const Pool& pool) const { return uses_.at(pool.name); }
  bool all_found() const { return all_found_; }

 private:
  void reject_unknown(const Value& reference) {
    // A suggestion looks at every pool, so in a huge file only the first few unknown names get one.
    constexpr size_t kMostEffort = 20'000'000;
    const std::string_view wanted = reference.text();
    effort_ += (wanted.size() + 1) * name_bytes_;
    const std::string advice = effort_ <= kMostEffort ? suggestion(wanted, names_) : "";
    reference.reject(fmt::format("there is no pool {}{}{}", quote(wanted), advice.empty() ? "" : "; ", advice));
  }

  std::unordered_map<std::string_view, Use> uses_;
  std::vector<std::string_view> names_;
  size_t name_bytes_ = 0;
  size_t effort_ = 0;  // spent on suggestions
  bool all_found_ = true;
};

void check_pool_uses(std::span<const DeclaredListener> listeners, std::span<DeclaredPool> pools) {
  PoolUses uses(pools);
  for (const DeclaredListener& listener : listeners) {
    if (listener.pool) uses.add(*listener.pool, listener.settings.protocol);
    for (const Value& reference : listener.route_pools) uses.add(reference, listener.settings.protocol);
  }
  for (DeclaredPool& pool : pools) {
    const PoolUses::Use& use = uses.of(pool.settings);
    pool.settings.only_udp = use.udp && !use.tcp && !use.http;
    if (pool.settings.only_udp && !pool.mentions_health) pool.settings.health.type = Health::Type::none;
    if (pool.settings.only_udp && pool.untyped_health) {
      pool.untyped_health->reject(
          R"(only udp listeners use this pool, so its check needs a type: "send_expect" goes over UDP)");
    }
    Pin& pin = pool.settings.pin;
    if (use.http || pin.when == Pin::When::never) continue;
    if (!pool.pin) {
      pin.when = Pin::When::never;
    } else if ((use.tcp || use.udp) && uses.all_found()) {
      pool.pin->reject(fmt::format("only {} listeners use this pool, and a pin is an HTTP cookie; remove it",
                                   !use.udp  ? "tcp"
                                   : use.tcp ? "tcp and udp"
                                             : "udp"));
    }
  }
}

// Our own listener that a connection to `address` would reach, as far as the file alone can tell.
const Listener* receiver_of(const Address& address, const ListenersByAddress& listeners) {
  const Ip loopback4 = *Ip::parse("127.0.0.1");
  const Ip loopback6 = *Ip::parse("::1");
  Endpoint target = address.endpoint;
  if (address.host == "localhost") {
    target.ip = loopback4;
  } else if (!address.host.empty()) {
    return nullptr;
  }
  std::vector<Endpoint> candidates{target};
  if (!target.is_unix() &&
      (target.ip.is_unspecified() || target.ip == loopback6 || target.ip.masked(8) == loopback4.masked(8))) {
    if (target.ip.is_v4()) candidates.push_back({*Ip::parse("0.0.0.0"), target.port});
    candidates.push_back({*Ip::parse("::"), target.port});
  }
  for (const Endpoint& candidate : candidates) {
    if (const auto found = listeners.find(candidate); found != listeners.end()) return found->second;
  }
  return nullptr;
}

bool leads_to(const Listener& listener, const Pool& pool) {
  return listener.pool == pool.name || std::ranges::count(listener.routes, pool.name, &Route::pool) > 0;
}

// An HTTP loop is caught as it happens; a TCP one would open connections until none are left.
void check_loops(std::span<const DeclaredPool> pools, const ListenersByAddress& listeners) {
  for (const DeclaredPool& pool : pools) {
    for (const DeclaredBackend& backend : pool.backends) {
      const Listener* receiver = receiver_of(backend.settings.address, listeners);
      if (receiver != nullptr && receiver->protocol != Protocol::http && leads_to(*receiver, pool.settings)) {
        backend.address->reject(fmt::format("{} is the {} listener {} of this same pool, so connections would loop",
                                            backend.settings.address.to_string(),
                                            kProtocolNames[static_cast<size_t>(receiver->protocol)],
                                            quote(receiver->name)));
      }
    }
  }
}

}  // namespace

void cross_check(std::span<const DeclaredListener> listeners, std::span<DeclaredPool> pools, const Admin& admin) {
  // TCP and UDP have ports of their own.
  check_loops(pools, check_addresses(listeners, false, admin));
  check_loops(pools, check_addresses(listeners, true, Admin{std::nullopt}));
  if (!pools.empty()) check_pool_uses(listeners, pools);
}

}  // namespace ringway::config
