// A plain HTTP/1 connection that has been silent for a while, as most have, kept in under half the memory. Input makes
// it an HttpSession again.
#pragma once

#include "base/slabs.h"
#include "proxy/local_listener.h"
#include "wire/server_events.h"

namespace ringway::proxy {

class Parked final : public Session, public base::OnSlabs<Parked> {
 public:
  Parked(LocalListener& listener, io::Fd fd, const std::optional<base::Ip>& peer, const wire::Silence& silence);

  void drain() override { await(wire::last_call(is_new_)); }
  void abort() override;
  std::optional<Idle> idle() const override;

 private:
  void await(base::Duration limit);
  void on_ready(short ready);

  // Packed, since there may be millions.
  base::Ip peer_;
  io::Fd fd_;
  uint32_t since_ : 30;  // when it fell silent, in hundredths of a second, which wrap round after 124 days
  bool has_peer_ : 1;
  bool is_new_ : 1;
  io::Event event_;
};

}  // namespace ringway::proxy
