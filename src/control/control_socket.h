// Where the control socket of the proxy that runs a config file is, and who may use it.
#pragma once

#include <memory>
#include <string>

#include "io/listen.h"

namespace ringway::control {

// Throws std::runtime_error, also when a proxy already runs this file.
std::shared_ptr<const io::ListenSockets> open_control_socket(const std::string& config_file);

// Throws std::runtime_error, saying where it looked.
base::Endpoint find_control_socket(const std::string& config_file);

// Whether the other end of a Unix connection is this process's user or root.
bool is_own_user_or_root(int fd);

}  // namespace ringway::control
