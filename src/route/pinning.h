// Which pin a request brings, and which pins its response gains.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "http/cookies.h"
#include "route/key.h"
#include "route/pins.h"
#include "route/snapshot.h"

namespace ringway::route {

struct PinFound {
  std::optional<Pins::Opened> pin;
  bool invalid = false;  // there was a pin cookie, and it does not hold
};

// For a pool that pins. `now` is Unix time.
PinFound find_pin(const Pool& pool, const http::Request& request, const Key& key, int64_t now,
                  PinScope* scope = nullptr);

bool sets_key_cookie(const config::Pool& pool, const http::Response& response);

// Holds the text of the fields that it adds, until it is used again.
class Pinner {
 public:
  struct Visit {
    const Pool& pool;
    const Traffic& traffic;
    std::string_view backend;  // that answered
    int64_t now;
  };

  // Says what it did, if anything but deleting a pin.
  std::optional<PinEvent> add_pins(const Visit& visit, http::Response& response);

 private:
  void mirror(const Visit& visit, const http::SetCookie& cookie, std::string_view backend, std::string_view key);
  void add_line(const Visit& visit, std::string_view backend, std::string_view key, const PinScope& scope);

  std::vector<std::string> lines_;
  std::string cache_control_;
};

}  // namespace ringway::route
