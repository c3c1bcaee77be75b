// Body handling that both ends of HTTP/1 share.
#pragma once

#include "http/body_reader.h"
#include "http/writer.h"
#include "io/socket.h"

namespace ringway::wire {

// False means congested.
inline bool write_body(io::Socket& socket, bool chunked, std::string_view bytes) {
  // An empty chunk would end the body.
  if (!chunked || bytes.empty()) return socket.write(bytes);
  return socket.write({http::ChunkLine(bytes.size()).view(), bytes, http::kChunkEnd});
}

inline void write_last_chunk(io::Socket& socket, const http::Fields& trailers) {
  http::write_last_chunk(trailers, socket.output());
  socket.flush_later();
}

}  // namespace ringway::wire
