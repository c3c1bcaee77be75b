// Accepting admin connections and matching their requests to routes.
#include "control/admin_server.h"

#include <algorithm>

#include "wire/http1_server.h"
#include "wire/reply.h"

namespace ringway::control {
namespace {

constexpr size_t kMaxConnections = 128;

}  // namespace

class AdminServer::Connection final : public io::Disposable, private wire::ServerEvents, private wire::ClientEvents {
 public:
  Connection(AdminServer& server, io::Fd fd)
      : server_(server),
        place_(server.connections_.insert(server.connections_.end(), this)),
        http_(server.loop_, *this) {
    http_.open(std::move(fd), nullptr);
  }

  void abort() { http_.abort(); }

 private:
  const config::Listener& settings() const override {
    static const config::Listener kDefaults;
    return kDefaults;
  }

  void on_request(wire::ClientStream& stream, http::Request& request) override {
    server_.connections_.splice(server_.connections_.end(), server_.connections_, place_);
    stream.attach(*this);
    stream_ = std::make_shared<wire::ClientStream*>(&stream);
    const auto route = std::ranges::find(server_.routes_, request.path(), &AdminRoute::path);
    if (route == server_.routes_.end()) return respond(404, kPlainText, "not found\n");
    if (route->method != (request.is_head() ? "GET" : request.method)) {
      http::Fields allow;
      allow.add("Allow", route->method == "GET" ? "GET, HEAD" : route->method);
      return respond(405, kPlainText, "method not allowed\n", allow);
    }
    route->handle([this, awaited = std::weak_ptr(stream_)](int status, std::string_view type, std::string_view body) {
      if (!awaited.expired()) respond(status, type, body);
    });
  }

  void respond(int status, std::string_view content_type, std::string_view body, const http::Fields& extra = {}) {
    wire::ClientStream& stream = **std::exchange(stream_, nullptr);
    wire::reply(stream, status, content_type, body, extra);
    stream.finish();
  }

  void on_client_failure(int status) override {
    wire::ClientStream& stream = **std::exchange(stream_, nullptr);
    if (status != 0) wire::reply(stream, status);
    stream.finish();
  }

  void on_closed() override {
    stream_.reset();
    server_.connections_.erase(place_);
    server_.loop_.dispose(*this);
  }

  // No route takes a body.
  void on_request_body(std::string_view /*bytes*/) override {}
  void on_request_end(const http::Fields& /*trailers*/) override {}
  void on_client_drained() override {}

  AdminServer& server_;
  std::list<Connection*>::iterator place_;
  std::shared_ptr<wire::ClientStream*> stream_;  // while a response is owed
  wire::Http1Server http_;
};

AdminServer::AdminServer(io::Loop& loop, std::vector<AdminRoute> routes, std::function<bool(int fd)> admit)
    : loop_(loop), routes_(std::move(routes)), admit_(std::move(admit)) {}

AdminServer::~AdminServer() {
  while (!connections_.empty()) connections_.front()->abort();
}

void AdminServer::listen(std::shared_ptr<const io::ListenSockets> sockets) {
  if (sockets == sockets_) return;
  acceptors_.clear();
  sockets_ = std::move(sockets);
  if (!sockets_) return;
  // Sockets that come from a listener are several, and the kernel spreads connections over them all.
  for (unsigned i = 0; i == 0 || sockets_->fd(i) != sockets_->fd(0); ++i) {
    acceptors_.emplace_back(loop_, sockets_->fd(i), [this](io::Fd fd, const auto&) { on_accept(std::move(fd)); });
  }
}

void AdminServer::on_accept(io::Fd fd) {
  if (admit_ && !admit_(fd.get())) return;
  // Idle connections must not lock out a readiness probe.
  if (connections_.size() >= kMaxConnections) connections_.front()->abort();
  io::spawn<Connection>(*this, std::move(fd));
}

}  // namespace ringway::control
