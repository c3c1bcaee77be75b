// The one WebSocket message that the load sends, and the one that the backends answer it with.
#pragma once

#include <string>

namespace ringway::bench {

// Each is a binary frame of 128 bytes. A client's has a mask.
inline std::string client_message() { return std::string("\x82\xfe\x00\x80mask", 8) + std::string(128, 'x'); }
inline std::string server_message() { return std::string("\x82\x7e\x00\x80", 4) + std::string(128, 'x'); }

}  // namespace ringway::bench
