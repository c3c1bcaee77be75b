#include "proxy/tunnel.h"

#include "route/router.h"

namespace ringway::proxy {

Tunnel::Tunnel(LocalListener& listener, route::Peer peer)
    : Session(listener),
      peer_(std::move(peer)),
      client_(*this, listener.context().loop),
      server_(*this, listener.context().loop) {}

void Tunnel::start() {
  access_ = listener().context().access_log.begin(listener().settings(), peer_.ip, nullptr);
  const Routes& routes = *listener().routes();
  const uint32_t index =
      routes.listener.router ? routes.listener.router->match(peer_.server_name(), {}) : route::Router::kNone;
  LocalPool* chosen = index != route::Router::kNone ? routes.pools[index].get() : routes.fallback.get();
  if (chosen == nullptr) {
    note_error("no_route");
    return abort();
  }
  begin(*chosen, {peer_.ip, nullptr, peer_.server_name()});
}

void Tunnel::adopt(Dispatch& exchange, wire::Stream& client, wire::Stream& backend) {
  take_over(exchange);
  client.hand_over(client_.socket);
  backend.hand_over(server_.socket);
  relay();
}

void Tunnel::attempt() {
  wire::connect(server_.socket, dial(peer_, [this] { return client_.socket.ends(); }));
}

void Tunnel::relay() {
  relaying_ = true;
  pool().rebalancer().judge(*this, backend());
  for (End* end : {&client_, &server_}) end->socket.expire_when_idle(listener().settings().timeouts.tunnel);
}

void Tunnel::on_backend_error(int error) {
  relaying_ ? retry({base::Cause::closed, true}, Repeat::never)
            : retry({.cause = base::connect_cause(error), .error = error}, Repeat::if_unsent);
}

void Tunnel::close_if_finished() {
  if (client_.finished() && server_.finished()) close();
}

void Tunnel::cut() {
  note_error("removed");
  close();
}

void Tunnel::abort() {
  note_error("client_closed");
  client_.socket.reset();
  server_.socket.reset();
  close();
}

void Tunnel::close() {
  for (End* end : {&client_, &server_}) {
    // A clean close would pass off a stream with bytes missing as whole.
    end->socket.send_now();
    end->socket.has_output() ? end->socket.reset() : end->socket.close();
  }
  leave_backend();
  log_access(listener().context().access_log);
  end();
}

void Tunnel::End::on_connected() {
  tunnel_.note_connected();
  tunnel_.note_served();
  tunnel_.relay();
  if (other().ended_) socket.shutdown();
}

size_t Tunnel::End::on_data(std::string_view bytes) {
  // Input is left unused until a backend has accepted, so a retry has nothing to replay.
  if (!tunnel_.relaying_) {
    socket.pause();
    return 0;
  }
  count(bytes.size());
  if (!other().socket.write(bytes)) socket.pause();
  return bytes.size();
}

void Tunnel::End::on_eof() {
  ended_ = true;
  if (tunnel_.relaying_) other().socket.shutdown();
  tunnel_.close_if_finished();
}

void Tunnel::End::on_drained() {
  other().socket.resume();
  tunnel_.close_if_finished();
}

void Tunnel::End::on_timeout() {
  tunnel_.note_error("idle_timeout");
  tunnel_.close();
}

void Tunnel::End::on_error(int error) { this == &tunnel_.server_ ? tunnel_.on_backend_error(error) : tunnel_.abort(); }

io::Shortcut Tunnel::End::shortcut() { return {&other().socket, UINT64_MAX}; }

}  // namespace ringway::proxy
