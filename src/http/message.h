// Request and response heads, the same for every HTTP version. `fields` holds end-to-end fields only: Host, framing and
// whatever concerns one connection are members, from which each version's writer makes them anew.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "http/fields.h"

namespace ringway::http {

enum class Version : uint8_t { http10, http11, http2 };

enum class Body : uint8_t {
  none,      // the head is the whole message
  sized,     // `length` bytes, at least one
  streamed,  // its end will tell
};

struct Message {
  Fields fields;
  Version version = Version::http11;
  Body body = Body::none;
  std::optional<uint64_t> length;  // Content-Length, which a response to HEAD has without the body
  std::string_view upgrade;        // the protocols asked for or switched to
};

struct Request : Message {
  std::string_view method;
  std::string_view target;  // "/path?query" or "*"
  std::string_view authority;
  bool accepts_trailers = false;
  std::string storage;  // for a target or cookies that did not stand in the input as they are

  bool is_head() const { return method == "HEAD"; }
  bool is_idempotent() const;
  std::string_view path() const { return target.substr(0, target.find('?')); }
  std::string_view query() const { return target.substr(std::min(path().size() + 1, target.size())); }
  // The authority without its port or a final dot.
  std::string_view host() const;
};

struct Response : Message {
  int status = 200;
  std::string_view reason;

  bool is_interim() const { return status < 200 && status != 101; }
};

// For the statuses that the proxy itself sends.
std::string_view reason_phrase(int status);

}  // namespace ringway::http
