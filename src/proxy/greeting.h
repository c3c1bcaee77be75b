// What comes before a connection's own protocol: a PROXY header, a TLS handshake, or a look at the ClientHello.
#pragma once

#include "io/socket.h"
#include "proxy/local_listener.h"
#include "route/peer.h"
#include "wire/client_hello.h"

namespace ringway::proxy {

// Starts whatever the listener does with a new connection.
void admit(LocalListener& listener, io::Fd fd, const std::optional<base::Ip>& peer);

class Greeting final : public Session, private io::SocketHandler {
 public:
  Greeting(LocalListener& listener, const std::optional<base::Ip>& peer);

  void open(io::Fd fd);
  void abort() override;
  std::optional<Idle> idle() const override;

 private:
  enum class Stage : uint8_t { proxy_header, first_byte, handshake, hello, refused };

  void on_connected() override;
  size_t on_data(std::string_view bytes) override;
  void on_eof() override { give_up(); }
  void on_timeout() override { give_up(); }
  void on_error(int /*error*/) override { give_up(); }

  // False if the client has too many connections.
  bool take_claim(const std::optional<base::Ends>& claimed);
  // False if nothing is left to wait for.
  bool advance_past_header();
  void begin_handshake(char first_byte);
  void pass_on(std::string_view unread);
  void give_up();

  Ref<Routes> routes_;
  route::Peer peer_;
  route::Peer::Details details_;
  wire::ClientHello hello_;
  base::Time began_;
  Stage stage_ = Stage::proxy_header;
  bool heard_ = false;
  io::Socket socket_;
};

}  // namespace ringway::proxy
