// The keys that seal TLS session tickets. They belong to the process, so a session resumes on any worker and across
// reloads, and they are replaced and erased as time passes, so old traffic stays secret.
#pragma once

#include <array>
#include <mutex>
#include <optional>

#include "base/clock.h"

struct ssl_ctx_st;

namespace ringway::io {

class TicketKeys {
 public:
  // A key seals tickets for this long, and opens them for as long again.
  static constexpr std::chrono::hours kPeriod{6};

  using Name = std::array<unsigned char, 16>;
  struct Key {
    Name name;
    std::array<unsigned char, 32> cipher;
    std::array<unsigned char, 32> mac;
  };

  Key current(base::Time now);
  std::optional<Key> find(const Name& name, base::Time now);

 private:
  void rotate(base::Time now);

  std::mutex mutex_;
  std::optional<base::Time> since_;
  Key current_{};
  Key previous_{};
};

void use_ticket_keys(ssl_ctx_st* context);

}  // namespace ringway::io
