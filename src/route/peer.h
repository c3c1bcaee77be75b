// What is known of the other end of a client's connection.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/endpoint.h"

namespace ringway::route {

struct Peer {
  // What few connections have.
  struct Details {
    std::optional<base::Ends> claimed;  // by a PROXY header
    std::string server_name;
    std::string certificate;     // as the value of Client-Cert
    std::shared_ptr<void> seat;  // under the limit on one client's connections
  };

  std::optional<base::Ip> ip;  // none on a Unix socket
  bool secure = false;
  std::shared_ptr<const Details> details;

  std::string_view server_name() const { return details ? std::string_view(details->server_name) : ""; }
};

}  // namespace ringway::route
