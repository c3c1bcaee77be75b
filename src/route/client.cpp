#include "route/client.h"

#include <algorithm>

#include "http/grammar.h"

namespace ringway::route {
namespace {

using http::Name;
using http::take_last;

std::string_view for_parameter(std::string_view element) {
  while (!element.empty()) {
    const std::string_view parameter = take_last(element, ';');
    if (base::starts_with_ignore_case(parameter, "for=")) return parameter.substr(4);
  }
  return {};
}

// An address with optional quotes, brackets and port.
std::optional<base::Ip> parse_node(std::string_view node) {
  if (node.size() >= 2 && node.front() == '"' && node.back() == '"') node = node.substr(1, node.size() - 2);
  if (node.starts_with('[')) return base::Ip::parse(node.substr(1, node.find(']') - 1));
  return base::Ip::parse(std::ranges::count(node, ':') == 1 ? node.substr(0, node.find(':')) : node);
}

}  // namespace

bool is_trusted(const config::TrustedProxies& trusted, const std::optional<base::Ip>& peer) {
  if (!peer) return trusted.unix_peers;
  return std::ranges::any_of(trusted.networks, [&](const base::Network& network) { return network.contains(*peer); });
}

std::optional<base::Ip> find_client(const config::TrustedProxies& trusted, const std::optional<base::Ip>& peer,
                                    const http::Fields& fields) {
  // Most proxies extend X-Forwarded-For and pass a client's own Forwarded untouched, so the first is safer.
  const Name source = fields.has(Name::x_forwarded_for) ? Name::x_forwarded_for
                      : fields.has(Name::forwarded)     ? Name::forwarded
                                                        : Name::x_real_ip;
  std::optional<base::Ip> client = peer;
  for (auto field = fields.end(); field != fields.begin();) {
    if ((--field)->id != source) continue;
    for (std::string_view list = field->value; !list.empty();) {
      const std::string_view element = take_last(list, ',');
      if (element.empty()) continue;
      const std::optional<base::Ip> hop = parse_node(source == Name::forwarded ? for_parameter(element) : element);
      if (!hop) return client;
      client = hop;
      if (!is_trusted(trusted, client)) return client;
    }
  }
  return client;
}

}  // namespace ringway::route
