// Finds the server name in a TLS ClientHello without taking part in the handshake.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ringway::wire {

class ClientHello {
 public:
  // `input` is all that has come so far. None while more is needed. Otherwise the name in lower case, or empty if there
  // is none or this is not TLS.
  std::optional<std::string> read(std::string_view input);

 private:
  std::string message_;  // from the records in the first `seen_` bytes
  size_t seen_ = 0;
};

}  // namespace ringway::wire
