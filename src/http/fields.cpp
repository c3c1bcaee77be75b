#include "http/fields.h"

#include <algorithm>

#include "http/grammar.h"

namespace ringway::http {
namespace {

bool starts_as_cgi_reads(std::string_view name, std::string_view lower) {
  return same_to_cgi(name.substr(0, lower.size()), lower);
}

Name classify_extension(std::string_view name) {
  if (starts_as_cgi_reads(name, "x-forwarded-")) {
    if (is_word(name, "x-forwarded-for")) return Name::x_forwarded_for;
    if (is_word(name, "x-forwarded-host")) return Name::x_forwarded_host;
    if (is_word(name, "x-forwarded-proto")) return Name::x_forwarded_proto;
    return Name::x_forwarded_other;
  }
  if (is_word(name, "x-request-id")) return Name::x_request_id;
  if (name.size() != 9 || !starts_as_cgi_reads(name, "x-real-ip")) return Name::other;
  return is_word(name, "x-real-ip") ? Name::x_real_ip : Name::x_forwarded_other;
}

}  // namespace

bool same_to_cgi(std::string_view a, std::string_view b) {
  const auto fold = [](char c) { return c == '_' ? '-' : base::to_lower(c); };
  return std::ranges::equal(a, b, {}, fold, fold);
}

Name classify(std::string_view name) {
  if (name.empty()) return Name::other;
  if ((name[0] | 0x20) == 'x') return classify_extension(name);
  switch (name.size()) {
    case 2:
      if (is_word(name, "te")) return Name::te;
      break;
    case 3:
      if (is_word(name, "via")) return Name::via;
      break;
    case 4:
      if (is_word(name, "host")) return Name::host;
      if (is_word(name, "date")) return Name::date;
      break;
    case 6:
      if (is_word(name, "cookie")) return Name::cookie;
      if (is_word(name, "expect")) return Name::expect;
      break;
    case 7:
      if (is_word(name, "upgrade")) return Name::upgrade;
      break;
    case 9:
      if (is_word(name, "forwarded")) return Name::forwarded;
      break;
    case 10:
      if (is_word(name, "connection")) return Name::connection;
      if (is_word(name, "keep-alive")) return Name::keep_alive;
      if (is_word(name, "set-cookie")) return Name::set_cookie;
      break;
    case 11:
      if (starts_as_cgi_reads(name, "client-cert")) return Name::client_cert;
      break;
    case 12:
      if (is_word(name, "max-forwards")) return Name::max_forwards;
      break;
    case 13:
      if (is_word(name, "authorization")) return Name::authorization;
      break;
    case 14:
      if (is_word(name, "content-length")) return Name::content_length;
      break;
    case 16:
      if (is_word(name, "proxy-connection")) return Name::proxy_connection;
      if (is_word(name, "www-authenticate")) return Name::www_authenticate;
      break;
    case 17:
      if (is_word(name, "transfer-encoding")) return Name::transfer_encoding;
      if (starts_as_cgi_reads(name, "client-cert-chain")) return Name::client_cert;
      break;
    default: break;
  }
  return Name::other;
}

const Field* Fields::find(Name id) const { return has(id) ? &*std::ranges::find(list_, id, &Field::id) : nullptr; }

}  // namespace ringway::http
