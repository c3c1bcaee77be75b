// The readers of `tls`, on a listener and on a pool. They load the files and build the contexts.
#pragma once

#include <optional>

#include "config/config.h"
#include "config/value.h"

namespace ringway::config {

std::optional<ServerTls> server_tls(const Value& value, Protocol protocol);

// Returns nothing for "false" too, which is the default.
std::optional<ClientTls> client_tls(const Value& value);

}  // namespace ringway::config
