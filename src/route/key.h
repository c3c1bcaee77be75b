// Taking a pool's key from traffic. The bytes that are hashed here are part of the stored placement format.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/ip.h"
#include "config/config.h"
#include "http/cookies.h"
#include "http/message.h"

namespace ringway::route {

struct Traffic {
  std::optional<base::Ip> client;
  const http::Request* request = nullptr;  // null for TCP
  std::string_view server_name;            // from TLS, in lower case
};

struct Key {
  enum class Kind : uint8_t { found, random, absent };

  Kind kind = Kind::absent;
  std::string_view bytes;
  const config::KeySource* source = nullptr;  // if it was found
};

// The first of the pool's sources that is present. The bytes lie in `storage`. With `cookies`, it is the key once the
// browser has taken those, of which the last with a name counts.
Key find_key(const config::Pool& pool, const Traffic& traffic, std::string& storage,
             std::span<const http::SetCookie> cookies = {});

// The key that an operator means by `text`: an address if it reads as one and the pool keys on client_ip, a host if
// the pool has no other source of text, and otherwise, or with `as_text`, just these bytes. It has a source only in the
// first two cases. An address before a path, as in client_ip+path, is cut to client_prefix.
Key typed_key(const config::Pool& pool, std::string_view text, bool as_text, std::string& storage);

uint64_t hash_of(const Key& key, const ring::Placement& placement);

// Whether its keys are an address's bytes.
bool is_address(const config::KeySource& source);
bool keys_on_sni(const config::Pool& pool);
bool has_cookie(const config::KeySource& source);
bool has_cookie(const config::KeySource& source, std::string_view name);

}  // namespace ringway::route
