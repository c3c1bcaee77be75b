// The value of a pin cookie. It is a stored format, set out in docs/sessions.md: browsers hold these for months.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "config/config.h"

namespace ringway::route {

// A pin's attributes. It carries them itself, since a browser never sends them back.
struct PinScope {
  std::string domain;
  std::string path;
  uint32_t expires = 0;  // Unix time; 0 until the browser closes
  std::optional<config::SameSite> same_site;
  bool secure = false;
  bool http_only = false;
  bool partitioned = false;

  bool operator==(const PinScope&) const = default;
};

class Pins {
 public:
  struct Opened {
    ring::Index backend;  // kNobody if it is gone
    bool bound;           // to a key
    bool outdated;        // made with a secret that no longer signs
  };

  explicit Pins(const config::Pool& pool);

  // An empty `key` makes a pin that holds with any.
  std::string seal(std::string_view backend, std::string_view key, const PinScope& scope) const;
  // None if it is garbled, forged, expired or bound to another key. `scope` is filled in if it is given.
  std::optional<Opened> open(std::string_view value, std::string_view key, int64_t now, PinScope* scope) const;

 private:
  using Secret = std::array<unsigned char, 16>;

  static uint64_t mac(const Secret& secret, std::string_view first, std::string_view second);

  std::vector<Secret> secrets_;
  std::unordered_map<uint64_t, ring::Index> backends_;  // by their id under each secret
};

}  // namespace ringway::route
