// The little that a proxy must know of gRPC.
#pragma once

#include <optional>

#include "base/clock.h"
#include "http/message.h"

namespace ringway::http {

bool is_grpc(const Request& request);

// The call's own deadline, up to 30 days.
std::optional<base::Duration> grpc_timeout(const Request& request);

// Adds the gRPC status and message that stand for an HTTP status of the proxy's own.
void add_grpc_status(Fields& fields, int status);

}  // namespace ringway::http
