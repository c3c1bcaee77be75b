// What a request gains and loses by passing through the proxy.
#pragma once

#include <optional>
#include <string>

#include "base/ip.h"
#include "config/config.h"
#include "http/message.h"
#include "route/peer.h"

namespace ringway::route {

// Holds the text of the fields that it adds, until it is used again.
class Forwarder {
 public:
  struct Result {
    int answer = 0;  // if not 0, the request ends here with this status
    std::optional<base::Ip> client;
  };

  Result prepare(http::Request& request, const config::Listener& listener, const Peer& from);

 private:
  std::string storage_;
};

}  // namespace ringway::route
