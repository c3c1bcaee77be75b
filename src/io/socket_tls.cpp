// A socket's bytes on their way through TLS.
#include <cerrno>

#include "io/loop.h"
#include "io/socket.h"

namespace ringway::io {

void Socket::accept_tls(std::shared_ptr<const TlsServer> server) {
  tls_ = std::make_unique<Tls>(std::move(server));
  input_is_encrypted_ = true;
}

void Socket::receive_encrypted(std::string_view bytes) {
  const bool was_established = tls_->established();
  const bool was_held_up = tls_->held_up();
  const std::string_view plain = tls_->decrypt(bytes, output_);
  if (tls_->failed()) {
    // The alert tells the peer why.
    if (!output_.empty()) send({});
    if (was_established && !plain.empty()) deliver(plain);
    if (!fd_) return;
    close();
    return handler_.on_error(EPROTO);
  }
  if (!output_.empty() || tls_->peer_closed()) settle_later();
  if (was_held_up && !tls_->held_up()) {
    // Whoever wrote meanwhile was told to wait.
    congested_ = true;
    update_interest();
  }
  if (was_established) {
    if (!plain.empty()) deliver(plain);
  } else if (tls_->established()) {
    // Kept as held input, because the handler may pass the connection on.
    input_.append(plain);
    replay_input_ = true;
    settle_later();
    // The end of the handshake is not the handler's output.
    if (!output_.empty() && !tls_->plain.empty()) send({});
    mark();
    announce();
  }
}

void Socket::encrypt_output() {
  tls_->encrypt(output_);
  if (fin_wanted_) tls_->say_goodbye(output_);
  if (!tls_->failed()) return;
  error_ = EPROTO;
  settle_later();
}

}  // namespace ringway::io
