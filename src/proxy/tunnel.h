// Relays bytes both ways between a client and a backend: a TCP connection, or HTTP after an upgrade.
#pragma once

#include "io/socket.h"
#include "proxy/dispatch.h"
#include "proxy/local_listener.h"
#include "wire/stream.h"

namespace ringway::proxy {

class Tunnel final : public Session, private Dispatch {
 public:
  Tunnel(LocalListener& listener, route::Peer peer);

  // For a TCP client: open its socket, and then start.
  io::Socket& client_socket() { return client_.socket; }
  void start();
  // For an exchange that has switched protocols.
  void adopt(Dispatch& exchange, wire::Stream& client, wire::Stream& backend);

  void abort() override;

 private:
  class End final : private io::SocketHandler {
   public:
    End(Tunnel& tunnel, io::Loop& loop) : socket(loop, *this), tunnel_(tunnel) {}
    // Nothing more will come from it, and nothing waits to go to it.
    bool finished() const { return ended_ && !socket.has_output(); }

    io::Socket socket;

   private:
    void on_connected() override;
    size_t on_data(std::string_view bytes) override;
    void on_eof() override;
    void on_drained() override;
    void on_timeout() override;
    void on_error(int error) override;
    io::Shortcut shortcut() override;
    void on_shortcut_taken(size_t bytes) override { count(bytes); }
    void count(size_t bytes) { this == &tunnel_.client_ ? tunnel_.note_bytes(bytes, 0) : tunnel_.note_bytes(0, bytes); }
    End& other() const { return this == &tunnel_.client_ ? tunnel_.server_ : tunnel_.client_; }

    Tunnel& tunnel_;
    bool ended_ = false;
  };

  void cut() override;
  void attempt() override;
  void give_up(base::Cause /*cause*/) override { abort(); }
  void relay();
  void on_backend_error(int error);
  void close_if_finished();
  void close();

  route::Peer peer_;
  End client_;
  End server_;
  bool relaying_ = false;
};

}  // namespace ringway::proxy
