// A small HTTP server on the control thread, for the admin port and for the control socket.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string_view>
#include <vector>

#include "http/message.h"
#include "io/acceptor.h"
#include "io/listen.h"
#include "io/loop.h"

namespace ringway::control {

constexpr std::string_view kPlainText = "text/plain; charset=utf-8";

// To be called once, now or later. It does nothing if the client has gone.
using Respond = std::function<void(int status, std::string_view content_type, std::string_view body)>;

struct AdminRoute {
  std::string_view method;  // GET takes HEAD too
  std::string_view path;
  std::function<void(const Respond&)> handle;
};

class AdminServer {
 public:
  // `admit`, if there is one, judges each new connection.
  AdminServer(io::Loop& loop, std::vector<AdminRoute> routes, std::function<bool(int fd)> admit = {});
  AdminServer(const AdminServer&) = delete;
  ~AdminServer();

  // In place of the earlier sockets; null for none. Open connections stay.
  void listen(std::shared_ptr<const io::ListenSockets> sockets);

 private:
  class Connection;

  void on_accept(io::Fd fd);

  io::Loop& loop_;
  std::vector<AdminRoute> routes_;
  std::function<bool(int)> admit_;
  std::shared_ptr<const io::ListenSockets> sockets_;
  std::list<io::Acceptor> acceptors_;
  std::list<Connection*> connections_;  // the least recently used first
};

}  // namespace ringway::control
