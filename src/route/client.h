// Who the client is, when proxies stand between it and us.
#pragma once

#include <optional>

#include "base/ip.h"
#include "config/config.h"
#include "http/fields.h"

namespace ringway::route {

// A Unix peer has no address.
bool is_trusted(const config::TrustedProxies& trusted, const std::optional<base::Ip>& peer);

// For a request from a trusted peer: the nearest hop that is not trusted, or the farthest one that can be read.
std::optional<base::Ip> find_client(const config::TrustedProxies& trusted, const std::optional<base::Ip>& peer,
                                    const http::Fields& fields);

}  // namespace ringway::route
