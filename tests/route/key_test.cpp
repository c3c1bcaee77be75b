// The bytes of a key decide where stored sessions live, so they never change.
#include "route/key.h"

#include <gtest/gtest.h>

#include "http/parser.h"

namespace ringway::route {
namespace {

using namespace std::string_literals;
using Kind = config::KeyPart::Kind;

std::string key_of(const config::KeySource& source, std::string_view client = "192.0.2.7") {
  http::Request request;
  http::parse_request(
      "GET /A%2fb?e=&u=a%40b+c&u=2 HTTP/1.1\r\nHost: Example.COM.:8080\r\nCookie: xsid=1; sid=\r\n"
      "Cookie: sid=\"a=b\"; sid=2\r\nX-User:  Ann \r\n\r\n",
      {}, request);
  std::string storage;
  const Key key = find_key({.key = {source}}, {base::Ip::parse(client), &request}, storage);
  return key.kind == Key::Kind::found ? std::string(key.bytes) : "(absent)";
}

TEST(Key, HasFrozenBytes) {
  EXPECT_EQ(key_of({{Kind::client_ip}}), "\xC0\x00\x02\x07"s);
  EXPECT_EQ(key_of({{Kind::client_ip}}, "2001:db8::5"), "\x20\x01\x0D\xB8"s + std::string(12, '\0'));
  EXPECT_EQ(key_of({{Kind::cookie, "sid"}}), "\"a=b\"");
  EXPECT_EQ(key_of({{Kind::header, "x-user"}}), "Ann");
  EXPECT_EQ(key_of({{Kind::query, "u"}}), "a@b c");
  EXPECT_EQ(key_of({{Kind::uri}}), "/A%2fb?e=&u=a%40b+c&u=2");
  EXPECT_EQ(key_of({{Kind::host}, {Kind::path}}), "example.com/A%2fb");
  EXPECT_EQ(key_of({{Kind::client_ip}, {Kind::path}}), "192.0.2.7/A%2fb");
}

TEST(Key, NeedsEveryPart) {
  EXPECT_EQ(key_of({{Kind::query, "e"}}), "(absent)");
  EXPECT_EQ(key_of({{Kind::host}, {Kind::cookie, "SID"}}), "(absent)");
}

}  // namespace
}  // namespace ringway::route
