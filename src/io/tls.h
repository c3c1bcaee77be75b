// TLS on one connection, as a filter between bytes: it touches no socket.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "base/ip.h"
#include "io/tls_context.h"

struct bio_st;

namespace ringway::io {

class Tls {
 public:
  explicit Tls(std::shared_ptr<const TlsServer> server);
  // `name` may be empty, to expect the address that is dialed. `protocol` is for ALPN, or empty.
  Tls(const TlsClient& client, std::string name, std::string_view protocol);
  Tls(const Tls&) = delete;

  // Each appends what it has to send to `wire`.

  // For a client, once connected. A Unix socket has no address.
  void begin(const std::optional<base::Ip>& address, base::Buffer& wire);
  // Takes all of `bytes` and returns their plain text, which lasts until this thread's next call.
  std::string_view decrypt(std::string_view bytes, base::Buffer& wire);
  // Empties `plain`, once established, unless it is held up.
  void encrypt(base::Buffer& wire);
  // Sends close_notify, once, unless it is held up.
  void say_goodbye(base::Buffer& wire);

  bool established() const { return established_; }
  bool peer_closed() const { return peer_closed_; }
  bool failed() const { return failed_; }
  // Output waits for the rest of a ticket or a key update, in the middle of which OpenSSL writes nothing.
  bool held_up() const { return held_up_; }
  bool holds_input() const;
  // In lower case; empty if the client named none.
  std::string server_name() const;
  // The peer's, as base64 of its DER; empty if it showed none.
  std::string peer_certificate() const;

  // Why this thread's latest connection to fail did.
  static const std::string& last_failure();

  base::Buffer plain;  // output that is not yet encrypted

 private:
  void attach(ssl_ctx_st* context);
  void note_outcome(int result);
  bool may_write();
  static int read_wire(bio_st* bio, char* into, size_t most, size_t* count);
  static int write_wire(bio_st* bio, const char* bytes, size_t size, size_t* count);

  std::shared_ptr<const TlsServer> server_;  // its callbacks run until the handshake ends
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  std::string name_;
  std::string_view input_;
  base::Buffer* wire_ = nullptr;
  bool established_ = false;
  bool peer_closed_ = false;
  bool said_goodbye_ = false;
  bool held_up_ = false;
  bool failed_ = false;
};

}  // namespace ringway::io
