#include "wire/dial.h"

#include "wire/http1_client.h"
#include "wire/http2_client.h"
#include "wire/proxy_protocol.h"

namespace ringway::wire {
namespace {

io::Prelude prelude_for(const Dial& dial, std::string_view protocol) {
  io::Prelude prelude;
  if (dial.pool.proxy_protocol) prelude.header = make_proxy_header(*dial.pool.proxy_protocol, dial.client);
  if (const auto& tls = dial.pool.tls) {
    const std::string_view name = tls->server_name.empty() ? dial.host : tls->server_name;
    prelude.tls = std::make_unique<io::Tls>(*tls->context.get(), std::string(name), protocol);
  }
  return prelude;
}

}  // namespace

void connect(io::Socket& socket, const Dial& dial) {
  // Some gRPC servers refuse a handshake that does not offer HTTP/2.
  const bool http2 = dial.pool.protocol == config::BackendProtocol::http2;
  socket.connect(dial.target, dial.timeout, dial.traffic, prelude_for(dial, http2 ? "h2" : ""));
}

BackendConnection& connect_http(io::Loop& loop, const Dial& dial) {
  if (dial.pool.protocol == config::BackendProtocol::http2) {
    return io::spawn<Http2Client>(loop, dial.target, dial.timeout, dial.traffic, prelude_for(dial, "h2"));
  }
  return io::spawn<Http1Client>(loop, dial.target, dial.timeout, dial.traffic, prelude_for(dial, "http/1.1"));
}

}  // namespace ringway::wire
