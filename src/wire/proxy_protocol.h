// The PROXY protocol's header, versions 1 and 2, by which a proxy tells the next one who its client is.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/endpoint.h"
#include "config/config.h"

namespace ringway::wire {

struct ProxyHeader {
  size_t size = 0;  // 0 while it is unfinished or invalid
  bool invalid = false;
  std::optional<base::Ends> ends;  // none: the connection's own count
};

ProxyHeader parse_proxy_header(std::string_view input);

// Without `ends`, it says that the connection is the proxy's own.
std::string make_proxy_header(config::ProxyProtocol version, const std::optional<base::Ends>& ends);

}  // namespace ringway::wire
