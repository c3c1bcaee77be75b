// A request's fields, from HTTP/1 or HTTP/2, on their way to a backend. Whatever they claim, they cannot choose who
// the client is, and the backend reads one request.
#include "http/field_block.h"
#include "http/grammar.h"
#include "http/parser.h"
#include "http/writer.h"
#include "route/client.h"
#include "route/forwarding.h"
#include "support.h"

namespace ringway::fuzz {
namespace {

using http::Name;

base::Ip ip(std::string_view text) { return base::Ip::parse(text).value(); }

config::Listener trusting(std::string_view network) {
  return {.trusted_proxies = {{base::Network::parse(network).value()}}};
}

// The checks that come before a field reaches a block.
bool nghttp2_allows(std::string_view name, std::string_view value) {
  const std::string_view token = name.substr(name.starts_with(':') ? 1 : 0);
  if (token.empty() || !http::kTokenChars.has_all(token) || base::lower_case(token) != token) return false;
  if (name == "content-length") return base::parse_integer<int64_t>(value).value_or(-1) >= 0;
  const auto connection_fields =
      http::set_of(Name::connection, Name::keep_alive, Name::proxy_connection, Name::transfer_encoding, Name::upgrade);
  return is_field_value(value) && value == base::trim(value) &&
         (http::set_of(http::classify(name)) & connection_fields) == 0;
}

// From lines of "name value".
bool read_http2(std::string_view lines, bool ended, http::FieldBlock& block, http::Request& request) {
  while (!lines.empty()) {
    std::string_view value = take_line(lines);
    const std::string_view name = base::take_until(value, ' ');
    if (nghttp2_allows(name, value)) block.add(name, value, {});
  }
  if (block.too_large() || !block.read(request, ended)) return false;
  // nghttp2 also refuses a stream that ends short of its length.
  return request.method != "CONNECT" && !(ended && request.length > 0);
}

std::string_view only_value(const http::Fields& fields, Name id) {
  REQUIRE(std::ranges::count(fields, id, &http::Field::id) == 1);
  return fields.find(id)->value;
}

void check_as_backend(const http::Request& sent, const base::Ip& peer, const base::Ip& client, bool trusted) {
  base::Buffer out;
  http::write_request(sent, out);
  http::Request got;
  REQUIRE(http::parse_request(out.view(), {1 << 20, 1024}, got).size == out.size());
  REQUIRE(got.method == sent.method && got.target == sent.target && got.authority == sent.authority);
  REQUIRE(got.body == sent.body && got.fields.size() == sent.fields.size());

  REQUIRE(only_value(got.fields, Name::x_real_ip) == client.to_string());
  const std::string_view chain = only_value(got.fields, Name::x_forwarded_for);
  if (!trusted) {
    REQUIRE(client == peer && chain == peer.to_string());
    REQUIRE(!got.fields.has_any(http::set_of(Name::x_forwarded_other, Name::client_cert)));
  }
  // A second proxy that trusts only this one finds our peer, by either field.
  const config::TrustedProxies next = trusting("192.0.2.1").trusted_proxies;
  REQUIRE(route::find_client(next, ip("192.0.2.1"), got.fields) == peer);
  got.fields.remove(http::set_of(Name::x_forwarded_for));
  REQUIRE(route::find_client(next, ip("192.0.2.1"), got.fields) == peer);
}

}  // namespace

void test(std::string_view input) {
  static const config::Listener listener = trusting("10.0.0.0/8");
  const uint8_t choices = take_byte(input);
  const bool trusted = (choices & 1) != 0;
  const base::Ip peer = ip(trusted ? "10.0.0.1" : (choices & 2) != 0 ? "2001:db8::1" : "198.51.100.1");

  http::FieldBlock block;
  http::Request request;
  const bool valid = (choices & 4) != 0 ? read_http2(input, (choices & 8) != 0, block, request)
                                        : http::parse_request(input, {}, request).size > 0;
  if (!valid) return;
  route::Forwarder forwarder;
  const auto [answer, client] = forwarder.prepare(request, listener, {peer, (choices & 16) != 0});
  if (request.authority.empty()) request.authority = "backend";
  if (answer == 0) check_as_backend(request, peer, client.value(), trusted);
}

}  // namespace ringway::fuzz
