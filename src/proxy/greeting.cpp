#include "proxy/greeting.h"

#include <fmt/core.h>

#include <algorithm>

#include "proxy/doorman.h"
#include "proxy/http_session.h"
#include "proxy/shedder.h"
#include "proxy/tunnel.h"
#include "route/client.h"
#include "wire/proxy_protocol.h"

namespace ringway::proxy {
namespace {

// The PROXY specification's least, which allows for a lost packet.
constexpr base::Duration kLeastHeaderTimeout{3000};

bool reads_hello(const Routes& routes) {
  const config::Listener& settings = *routes.listener.config;
  if (settings.protocol != config::Protocol::tcp || settings.tls) return false;
  return !settings.routes.empty() || route::keys_on_sni(routes.fallback->settings());
}

template <class Open>
void start_session(LocalListener& listener, route::Peer peer, Open open) {
  if (listener.settings().protocol == config::Protocol::tcp) {
    Tunnel& tunnel = io::spawn<Tunnel>(listener, std::move(peer));
    open(tunnel.client_socket());
    tunnel.start();
  } else {
    HttpSession& session = io::spawn<HttpSession>(listener, std::move(peer));
    open(session.socket());
    session.start();
  }
}

}  // namespace

void admit(LocalListener& listener, io::Fd fd, const std::optional<base::Ip>& peer) {
  listener.counters().connections.add();
  const config::Listener& settings = listener.settings();
  if (settings.proxy_protocol || settings.tls || reads_hello(*listener.routes())) {
    return io::spawn<Greeting>(listener, peer).open(std::move(fd));
  }
  route::Peer from{peer};
  if (auto seat = seat_for(listener, peer))
    from.details = std::make_shared<route::Peer::Details>(route::Peer::Details{.seat = seat});
  start_session(listener, std::move(from),
                [&](io::Socket& socket) { socket.open(std::move(fd), &listener.counters().traffic); });
}

Greeting::Greeting(LocalListener& listener, const std::optional<base::Ip>& peer)
    : Session(listener),
      routes_(listener.routes()),
      peer_{peer},
      details_{.seat = seat_for(listener, peer)},
      began_(listener.context().loop.now()),
      socket_(listener.context().loop, *this) {}

void Greeting::open(io::Fd fd) {
  const config::Listener& settings = *routes_->listener.config;
  socket_.open(std::move(fd), &listener().counters().traffic);
  if (!settings.proxy_protocol) {
    advance_past_header();
    return socket_.expire_after(settings.timeouts.request_head);
  }
  heard_ = !route::is_trusted(settings.trusted_proxies, peer_.ip);
  heard_ ? give_up() : socket_.expire_after(std::max(settings.timeouts.request_head, kLeastHeaderTimeout));
}

std::optional<Idle> Greeting::idle() const {
  const base::Clock::duration age = socket_.loop().now() - began_;
  if (age < wire::kTimeToSpeak) return std::nullopt;
  // A trusted proxy is no client, though it may share a /64 with the one that it is about to name.
  return Idle{age, details_.seat ? peer_.ip : std::nullopt, socket_.holds_input()};
}

bool Greeting::take_claim(const std::optional<base::Ends>& claimed) {
  if (!claimed) return true;
  const base::Ip& client = claimed->source.ip;
  if (const auto need = crowding_by(listener(), client); need && !listener().context().make_room(*need)) {
    note_shed(listener(), need->limit, route::Shed::fresh);
    return false;
  }
  details_.claimed = claimed;
  details_.seat = seat_for(listener(), client);
  peer_.ip = client;
  return true;
}

bool Greeting::advance_past_header() {
  stage_ = routes_->listener.config->tls ? Stage::first_byte : Stage::hello;
  return stage_ == Stage::first_byte || reads_hello(*routes_);
}

size_t Greeting::on_data(std::string_view bytes) {
  heard_ = true;
  size_t used = 0;
  if (stage_ == Stage::proxy_header) {
    const wire::ProxyHeader header = wire::parse_proxy_header(bytes);
    if (header.invalid) give_up();
    if (header.size == 0) return 0;
    used = header.size;
    if (!take_claim(header.ends)) {
      abort();
      return used;
    }
    if (!advance_past_header()) {
      pass_on(bytes.substr(used));
      return used;
    }
    // A balancer's health check may end here, and is no failure.
    heard_ = used < bytes.size();
  }
  const std::string_view rest = bytes.substr(used);
  if (stage_ == Stage::first_byte && !rest.empty()) begin_handshake(rest[0]);
  if (stage_ == Stage::hello) {
    if (std::optional<std::string> name = hello_.read(rest)) {
      details_.server_name = std::move(*name);
      pass_on(rest);
    }
  }
  return stage_ == Stage::refused ? bytes.size() : used;
}

void Greeting::begin_handshake(char first_byte) {
  if (first_byte < 'A' || first_byte > 'Z') {
    stage_ = Stage::handshake;
    return socket_.accept_tls(routes_->listener.config->tls->context.get());
  }
  constexpr std::string_view kBody = "This port speaks TLS, and the request came in plain text. Use https://\n";
  stage_ = Stage::refused;
  socket_.write(fmt::format(
      "HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{}",
      kBody.size(), kBody));
  socket_.shutdown();
}

void Greeting::on_connected() {
  peer_.secure = true;
  details_.server_name = socket_.tls()->server_name();
  if (const std::string certificate = socket_.tls()->peer_certificate(); !certificate.empty()) {
    details_.certificate = ":" + certificate + ":";
  }
  pass_on({});
}

void Greeting::pass_on(std::string_view unread) {
  if (details_.server_name.ends_with('.')) details_.server_name.pop_back();
  peer_.details = std::make_shared<route::Peer::Details>(std::move(details_));
  socket_.keep_input(unread);
  start_session(listener(), std::move(peer_), [this](io::Socket& socket) { socket.take_over(socket_); });
  end();
}

void Greeting::give_up() {
  if (heard_) listener().counters().failed_greetings.add();
  abort();
}

void Greeting::abort() {
  socket_.close();
  end();
}

}  // namespace ringway::proxy
