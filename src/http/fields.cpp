#include "http/fields.h"

#include <algorithm>

#include "base/text.h"

namespace ringway::http {
namespace {

// `lower` is made of letters and "-". Within a token, only those two cases of a letter fold to it.
template <size_t Size>
bool is(std::string_view name, const char (&lower)[Size]) {
  for (size_t i = 0; i + 1 < Size; ++i) {
    if ((name[i] | 0x20) != lower[i]) return false;
  }
  return true;
}

bool starts_as_cgi_reads(std::string_view name, std::string_view lower) {
  return same_to_cgi(name.substr(0, lower.size()), lower);
}

Name classify_extension(std::string_view name) {
  if (starts_as_cgi_reads(name, "x-forwarded-")) {
    if (base::equals_ignore_case(name, "x-forwarded-for")) return Name::x_forwarded_for;
    if (base::equals_ignore_case(name, "x-forwarded-host")) return Name::x_forwarded_host;
    if (base::equals_ignore_case(name, "x-forwarded-proto")) return Name::x_forwarded_proto;
    return Name::x_forwarded_other;
  }
  if (base::equals_ignore_case(name, "x-request-id")) return Name::x_request_id;
  if (name.size() != 9 || !starts_as_cgi_reads(name, "x-real-ip")) return Name::other;
  return is(name, "x-real-ip") ? Name::x_real_ip : Name::x_forwarded_other;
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
      if (is(name, "te")) return Name::te;
      break;
    case 3:
      if (is(name, "via")) return Name::via;
      break;
    case 4:
      if (is(name, "host")) return Name::host;
      if (is(name, "date")) return Name::date;
      break;
    case 6:
      if (is(name, "cookie")) return Name::cookie;
      if (is(name, "expect")) return Name::expect;
      break;
    case 7:
      if (is(name, "upgrade")) return Name::upgrade;
      break;
    case 9:
      if (is(name, "forwarded")) return Name::forwarded;
      break;
    case 10:
      if (is(name, "connection")) return Name::connection;
      if (is(name, "keep-alive")) return Name::keep_alive;
      if (is(name, "set-cookie")) return Name::set_cookie;
      break;
    case 11:
      if (starts_as_cgi_reads(name, "client-cert")) return Name::client_cert;
      break;
    case 12:
      if (is(name, "max-forwards")) return Name::max_forwards;
      break;
    case 13:
      if (is(name, "authorization")) return Name::authorization;
      break;
    case 14:
      if (is(name, "content-length")) return Name::content_length;
      break;
    case 16:
      if (is(name, "proxy-connection")) return Name::proxy_connection;
      if (is(name, "www-authenticate")) return Name::www_authenticate;
      break;
    case 17:
      if (is(name, "transfer-encoding")) return Name::transfer_encoding;
      if (starts_as_cgi_reads(name, "client-cert-chain")) return Name::client_cert;
      break;
    default: break;
  }
  return Name::other;
}

const Field* Fields::find(Name id) const { return has(id) ? &*std::ranges::find(list_, id, &Field::id) : nullptr; }

}  // namespace ringway::http
