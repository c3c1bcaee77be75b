// A small HTTP server on the control thread, for the admin port and for the control socket.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "http/message.h"
#include "io/acceptor.h"
#include "io/listen.h"
#include "io/loop.h"

namespace ringway::control {

constexpr std::string_view kPlainText = "text/plain; charset=utf-8";
constexpr std::string_view kJson = "application/json";

// To be called once, now or later. It does nothing if the client has gone.
using Respond = std::function<void(int status, std::string_view content_type, std::string_view body)>;

// Answered as {"error": text}. A handler may throw it in place of responding.
struct Refusal {
  int status;
  std::string text;
};

struct AdminRequest {
  std::vector<std::string> parameters;  // decoded, one for each "{}" of the route's path
  std::string query;
  std::string body;
};

struct AdminRoute {
  enum class Access { read, change, keys };

  std::string_view method;  // GET takes HEAD too
  std::string_view path;    // a segment "{}" stands for any
  std::function<void(const AdminRequest&, const Respond&)> handle;
  Access access = Access::read;
  std::string_view policy = "default-src 'none'; frame-ancestors 'none'";  // its Content-Security-Policy
};

// Either may be missing.
struct AdminRules {
  std::function<bool(int fd)> admit;
  // Judges a request by its head, before any body is read.
  std::function<std::optional<Refusal>(AdminRoute::Access, const http::Fields&)> screen;
};

class AdminServer {
 public:
  AdminServer(io::Loop& loop, std::vector<AdminRoute> routes, AdminRules rules = {});
  AdminServer(const AdminServer&) = delete;
  ~AdminServer();

  // In place of the earlier sockets; null for none. Open connections stay.
  void listen(std::shared_ptr<const io::ListenSockets> sockets);
  // Stops listening, and closes each connection after its next answer.
  void drain(std::function<void()> on_closed);
  bool has_connections() const { return !connections_.empty(); }

 private:
  class Connection;

  void on_accept(io::Fd fd);

  io::Loop& loop_;
  std::vector<AdminRoute> routes_;
  AdminRules rules_;
  std::function<void()> on_closed_;
  std::shared_ptr<const io::ListenSockets> sockets_;
  std::list<io::Acceptor> acceptors_;
  std::list<Connection*> connections_;  // the least recently used first
};

}  // namespace ringway::control
