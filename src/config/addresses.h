// Readers of addresses. None of them looks a name up.
#pragma once

#include <optional>
#include <string>

#include "config/config.h"
#include "config/value.h"

namespace ringway::config {

std::optional<uint16_t> port_number(const Value& value);
std::optional<base::Endpoint> listen_address(const Value& value);
std::optional<Address> backend_address(const Value& value);
std::optional<base::Endpoint> dns_server(const Value& value);
// A name or address with an optional port, as in a Host field.
std::optional<std::string> host_field(const Value& value);
// What `dns` and `srv` look up.
std::optional<Address> dns_source(const Value& value);
std::optional<std::string> srv_source(const Value& value);
// A route's host, spelled as a request's is for matching.
std::optional<std::string> host_pattern(const Value& value);
// A cookie's Domain, or the empty text for none.
std::optional<std::string> cookie_domain(const Value& value);
std::optional<TrustedProxies> trusted_proxies(const Value& value);

}  // namespace ringway::config
