// Accepting admin connections and matching their requests to routes.
#include "control/admin_server.h"

#include <fmt/core.h>

#include "control/api_paths.h"
#include "control/outcome.h"
#include "wire/http1_server.h"
#include "wire/reply.h"

namespace ringway::control {
namespace {

constexpr size_t kMaxConnections = 128;
constexpr size_t kMaxBodyBytes = 1 << 20;

}  // namespace

class AdminServer::Connection final : public io::Disposable, private wire::ServerEvents, private wire::ClientEvents {
 public:
  Connection(AdminServer& server, io::Fd fd)
      : server_(server),
        place_(server.connections_.insert(server.connections_.end(), this)),
        http_(server.loop_, *this) {
    http_.open(std::move(fd), nullptr);
  }

  void drain() { http_.drain(); }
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
    route_ = nullptr;
    const AdminRoute* route = find_route(request);
    if (route == nullptr) return refuse({404, "no such path"});
    if (route->method != (request.is_head() ? "GET" : request.method)) {
      http::Fields allow;
      allow.add("Allow", route->method == "GET" ? "GET, HEAD" : route->method);
      return refuse({405, fmt::format("this path takes only {}", route->method)}, allow);
    }
    if (const auto& screen = server_.rules_.screen) {
      if (const auto refusal = screen(route->access, request.fields)) return refuse(*refusal);
    }
    if (request.body == http::Body::none || route->method == "GET") return handle(*route);
    if (request.length > kMaxBodyBytes) return refuse_size();
    route_ = route;
    if (request.fields.has(http::Name::expect)) stream.send_response({{}, 100, "Continue"});
  }

  // Also begins `request_`.
  const AdminRoute* find_route(const http::Request& request) {
    for (const AdminRoute& route : server_.routes_) {
      auto parameters = match_path(route.path, request.path());
      if (!parameters) continue;
      request_ = {std::move(*parameters), std::string(request.query())};
      return &route;
    }
    return nullptr;
  }

  void on_request_body(std::string_view bytes) override {
    if (route_ == nullptr) return;
    if (request_.body.size() + bytes.size() > kMaxBodyBytes) return refuse_size();
    request_.body += bytes;
  }

  void on_request_end(const http::Fields& /*trailers*/) override {
    if (route_ != nullptr) handle(*std::exchange(route_, nullptr));
  }

  void handle(const AdminRoute& route) try {
    route.handle(std::exchange(request_, {}), [this, policy = route.policy, awaited = std::weak_ptr(stream_)](
                                                  int status, std::string_view type, std::string_view body) {
      if (awaited.expired()) return;
      http::Fields fields;
      fields.add("Content-Security-Policy", policy);
      respond(status, type, body, std::move(fields));
    });
  } catch (const Refusal& refusal) {
    refuse(refusal);
  }

  void refuse_size() { refuse({413, "the body is over the limit of 1 MiB"}); }

  void refuse(const Refusal& refusal, http::Fields fields = {}) {
    if (refusal.status == 401) fields.add("WWW-Authenticate", "Bearer");
    respond(refusal.status, kJson, error_to_json(refusal.text), std::move(fields));
  }

  void respond(int status, std::string_view content_type, std::string_view body, http::Fields fields) {
    wire::ClientStream& stream = **std::exchange(stream_, nullptr);
    write(stream, status, content_type, body, std::move(fields));
    stream.finish();
  }

  static void write(wire::ClientStream& stream, int status, std::string_view content_type, std::string_view body,
                    http::Fields fields) {
    fields.add("Cache-Control", "no-store");
    fields.add("X-Content-Type-Options", "nosniff");
    wire::reply(stream, status, content_type, body, fields);
  }

  void on_refused(wire::ClientStream& stream, int status) override {
    write(stream, status, kJson, error_to_json("the request's head is malformed, too large or incomplete"), {});
  }

  void on_client_failure(int status) override {
    if (status != 0) return refuse({status, "the body is malformed or incomplete"});
    (*std::exchange(stream_, nullptr))->finish();
  }

  void on_closed() override {
    stream_.reset();
    server_.connections_.erase(place_);
    server_.loop_.dispose(*this);
    if (server_.on_closed_) server_.on_closed_();
  }

  void on_client_drained() override {}

  AdminServer& server_;
  std::list<Connection*>::iterator place_;
  std::shared_ptr<wire::ClientStream*> stream_;  // while a response is owed
  const AdminRoute* route_ = nullptr;            // while its body is being read
  AdminRequest request_;
  wire::Http1Server http_;
};

AdminServer::AdminServer(io::Loop& loop, std::vector<AdminRoute> routes, AdminRules rules)
    : loop_(loop), routes_(std::move(routes)), rules_(std::move(rules)) {}

AdminServer::~AdminServer() {
  on_closed_ = nullptr;
  while (!connections_.empty()) connections_.front()->abort();
}

void AdminServer::listen(std::shared_ptr<const io::ListenSockets> sockets) {
  if (sockets == sockets_) return;
  acceptors_.clear();
  loop_.keep_for_a_turn(std::exchange(sockets_, std::move(sockets)));
  // Sockets that come from a listener are several, and the kernel spreads connections over them all.
  for (unsigned i = 0; sockets_ && i < sockets_->size(); ++i) {
    acceptors_.emplace_back(loop_, sockets_->fd(i), [this](io::Fd fd, const auto&) { on_accept(std::move(fd)); });
  }
}

void AdminServer::drain(std::function<void()> on_closed) {
  listen(nullptr);
  on_closed_ = std::move(on_closed);
  for (Connection* connection : connections_) connection->drain();
}

void AdminServer::on_accept(io::Fd fd) {
  if (rules_.admit && !rules_.admit(fd.get())) return;
  // Idle connections must not lock out a readiness probe.
  if (connections_.size() >= kMaxConnections) connections_.front()->abort();
  io::spawn<Connection>(*this, std::move(fd));
}

}  // namespace ringway::control
