// Who may do what through the admin port and the control socket.
#pragma once

#include <span>

#include "control/admin_server.h"

namespace ringway::control {

// Each gives none if the request may go on.
std::optional<Refusal> screen_on_socket(AdminRoute::Access access, const http::Fields& fields);
std::optional<Refusal> screen_on_port(AdminRoute::Access access, const http::Fields& fields,
                                      std::span<const std::string> tokens);

}  // namespace ringway::control
