#include "route/key.h"

#include <algorithm>

#include "base/text.h"
#include "http/uri.h"

namespace ringway::route {
namespace {

using Kind = config::KeyPart::Kind;

std::string_view find_header(const http::Request& request, std::string_view name) {
  if (name == "host") return request.authority;
  for (const http::Field& field : request.fields) {
    if (!field.value.empty() && base::equals_ignore_case(field.name, name)) return field.value;
  }
  return {};
}

using Overlay = std::span<const http::SetCookie>;

std::string_view find_cookie(const http::Request& request, Overlay overlay, std::string_view name) {
  const auto set = std::ranges::find(overlay.rbegin(), overlay.rend(), name, &http::SetCookie::name);
  return set != overlay.rend() ? set->value : http::find_cookie(request.fields, name);
}

// Other proxies hash a parameter as it was sent. A store's key is what the application has decoded.
bool keeps_escapes(ring::Algorithm algorithm) {
  using enum ring::Algorithm;
  return algorithm == nginx || algorithm == haproxy || algorithm == envoy || algorithm == maglev;
}

void append_request_part(const config::KeyPart& part, ring::Algorithm algorithm, const http::Request& request,
                         Overlay overlay, std::string& out) {
  switch (part.kind) {
    case Kind::cookie: out += find_cookie(request, overlay, part.name); break;
    case Kind::header: out += find_header(request, part.name); break;
    case Kind::query: http::append_query_value(request.query(), part.name, out, keeps_escapes(algorithm)); break;
    case Kind::path: out += request.path(); break;
    case Kind::uri: out += request.target; break;
    case Kind::host: std::ranges::transform(request.host(), std::back_inserter(out), base::to_lower); break;
    case Kind::client_ip:
    case Kind::sni:
    case Kind::random: break;
  }
}

void append_client(const base::Ip& client, const config::ClientPrefix& prefix, bool as_text, std::string& out) {
  const base::Ip network = client.masked(client.is_v4() ? prefix.ipv4 : prefix.ipv6);
  base::Ip::Text text;
  out += as_text ? network.format(text) : network.bytes();
}

// False if one of its parts is absent.
bool read_source(const config::KeySource& source, const config::Pool& pool, const Traffic& traffic, Overlay overlay,
                 std::string& out) {
  out.clear();
  for (const config::KeyPart& part : source) {
    const size_t before = out.size();
    if (part.kind == Kind::client_ip) {
      // Joined with other parts it is text, so that the whole key can be typed.
      if (traffic.client) append_client(*traffic.client, pool.client_prefix, source.size() > 1, out);
    } else if (part.kind == Kind::sni) {
      out += traffic.server_name;
    } else if (traffic.request != nullptr) {
      append_request_part(part, pool.ring.algorithm, *traffic.request, overlay, out);
    }
    if (out.size() == before) return false;
  }
  return true;
}

// For a source that begins "client_ip+path" or "client_ip+uri", where the first slash tells where the address ends.
bool read_leading_address(const config::KeySource& source, const config::Pool& pool, std::string_view text,
                          std::string& out) {
  if (source.size() < 2 || source[0].kind != Kind::client_ip) return false;
  if (source[1].kind != Kind::path && source[1].kind != Kind::uri) return false;
  const size_t slash = text.find('/');
  if (slash == std::string_view::npos) return false;
  const std::optional<base::Ip> client = base::Ip::parse(text.substr(0, slash));
  if (!client) return false;
  out.clear();
  append_client(*client, pool.client_prefix, true, out);
  out += text.substr(slash);
  return true;
}

}  // namespace

Key find_key(const config::Pool& pool, const Traffic& traffic, std::string& storage, Overlay cookies) {
  for (const config::KeySource& source : pool.key) {
    if (source.front().kind == Kind::random) return {Key::Kind::random};
    if (read_source(source, pool, traffic, cookies, storage)) return {Key::Kind::found, storage, &source};
  }
  return {};
}

Key typed_key(const config::Pool& pool, std::string_view text, bool as_text, std::string& storage) {
  const auto is = [](const config::KeySource& source, Kind kind) {
    return source.size() == 1 && source[0].kind == kind;
  };
  if (is(pool.key.front(), Kind::random)) return {Key::Kind::random};
  if (text.empty()) return {};
  if (as_text) return {Key::Kind::found, text};

  const config::KeySource* host = nullptr;
  bool other_text = false;
  for (const config::KeySource& source : pool.key) {
    if (is_address(source)) {
      if (read_source(source, pool, {base::Ip::parse(text)}, {}, storage)) return {Key::Kind::found, storage, &source};
    } else if (read_leading_address(source, pool, text, storage)) {
      return {Key::Kind::found, storage};
    } else if (is(source, Kind::host)) {
      host = &source;
    } else if (!is(source, Kind::random)) {
      other_text = true;
    }
  }
  if (host == nullptr || other_text) return {Key::Kind::found, text};
  http::Request request;
  request.authority = text;
  return read_source(*host, pool, {.request = &request}, {}, storage) ? Key{Key::Kind::found, storage, host} : Key{};
}

bool is_address(const config::KeySource& source) { return source.size() == 1 && source[0].kind == Kind::client_ip; }

uint64_t hash_of(const Key& key, const ring::Placement& placement) {
  if (key.source != nullptr && is_address(*key.source)) return placement.hash(base::Ip::from_bytes(key.bytes));
  return placement.hash(key.bytes);
}

bool keys_on_sni(const config::Pool& pool) {
  return std::ranges::any_of(pool.key, [](const config::KeySource& source) {
    return std::ranges::count(source, Kind::sni, &config::KeyPart::kind) > 0;
  });
}

bool has_cookie(const config::KeySource& source) {
  return std::ranges::count(source, Kind::cookie, &config::KeyPart::kind) > 0;
}

bool has_cookie(const config::KeySource& source, std::string_view name) {
  return std::ranges::any_of(
      source, [&](const config::KeyPart& part) { return part.kind == Kind::cookie && part.name == name; });
}

}  // namespace ringway::route
