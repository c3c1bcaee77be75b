// Responses that the proxy makes itself.
#pragma once

#include <string_view>

#include "base/function_ref.h"
#include "wire/stream.h"

namespace ringway::wire {

// Gives a response that has no Date the present one.
void ensure_date(http::Response& response);

// Each sends a whole response; `finish` is still owed.
void reply(ClientStream& stream, int status, std::string_view content_type, std::string_view body,
           const http::Fields& extra = {});
// With the status as a line of plain text, or to a gRPC call as a gRPC status.
void reply(ClientStream& stream, int status);
void reply(ClientStream& stream, int status, base::FunctionRef<void(http::Fields&)> edit);

// Ends a gRPC response that has begun, with the gRPC status that stands for this one.
void end_grpc(ClientStream& stream, int status);

}  // namespace ringway::wire
