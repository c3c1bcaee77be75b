#include "http/parser.h"

#include <gtest/gtest.h>

#include "http/writer.h"

namespace ringway::http {
namespace {

using namespace std::string_literals;

int refusal(const std::string& head, const Limits& limits = {}) {
  Request request;
  return parse_request(head, limits, request).refusal;
}

std::string get_with(const std::string& fields) { return "GET / HTTP/1.1\r\nHost: a\r\n" + fields + "\r\n"; }

std::string rewritten(const std::string& head) {
  Request request;
  EXPECT_EQ(parse_request(head, {}, request).size, head.size());
  base::Buffer out;
  write_request(request, out);
  return std::string(out.view());
}

TEST(ParseRequest, EveryPrefixOfAGoodHeadIsUnfinished) {
  const std::string head = get_with("Accept: text/html, application/xhtml+xml\r\nEmpty:\r\n");
  Request request;
  for (size_t size = 0; size < head.size(); ++size) {
    const Parsed parsed = parse_request(std::string_view(head).substr(0, size), {}, request);
    EXPECT_EQ(parsed.size + parsed.refusal, 0U) << size;
  }
}

TEST(ParseRequest, RefusesEachControlCharacterAtEachPlaceInAValue) {
  for (int byte = 0; byte < 256; ++byte) {
    const bool allowed = byte == '\t' || (byte >= 0x20 && byte != 0x7F);
    for (size_t place = 0; place < 40; ++place) {
      std::string value(40, 'v');
      value[place] = static_cast<char>(byte);
      ASSERT_EQ(refusal(get_with("Name: " + value + "\r\n")), allowed ? 0 : 400) << byte << " at " << place;
    }
  }
}

TEST(ParseRequest, RefusesAmbiguousFraming) {
  for (const char* fields :
       {"Content-Length: +1\r\n", "Content-Length: 1,\r\n", "Content-Length:\r\n", "Content-Length: 1, 2\r\n",
        "Content-Length: 9223372036854775808\r\n", "Transfer-Encoding:\r\n", "Transfer-Encoding: chunked, chunked\r\n",
        "Transfer-Encoding: chunked\r\nContent-Length: 0\r\n"}) {
    EXPECT_EQ(refusal(get_with(fields)), 400) << fields;
  }
}

TEST(ParseRequest, LimitsAreExact) {
  const std::string head = get_with("A: 1\r\n");
  const auto size = static_cast<uint32_t>(head.size());
  EXPECT_EQ(refusal(head, {size, 2}), 0);
  EXPECT_EQ(refusal(head, {size - 1, 2}), 431);
  EXPECT_EQ(refusal(head, {size, 1}), 431);
  EXPECT_EQ(refusal(head, {10, 2}), 414);
}

TEST(ParseRequest, AnAbsoluteTargetGivesTheAuthorityAndAPath) {
  EXPECT_EQ(rewritten("GET http://b:1?q HTTP/1.1\r\nHost: a\r\n\r\n"), "GET /?q HTTP/1.1\r\nHost: b:1\r\n\r\n");
  EXPECT_EQ(rewritten("OPTIONS http://b HTTP/1.1\r\nHost: a\r\n\r\n"), "OPTIONS * HTTP/1.1\r\nHost: b\r\n\r\n");
  EXPECT_EQ(refusal("GET http://user@b/ HTTP/1.1\r\nHost: a\r\n\r\n"), 400);
}

TEST(ParseRequest, ConnectionCannotRemoveFraming) {
  EXPECT_EQ(rewritten(get_with("Connection: content-length, host, x\r\nX: 1\r\nContent-Length: 3\r\n")),
            get_with("Content-Length: 3\r\n"));
}

TEST(ParseResponse, AcceptsWhatSloppyBackendsSend) {
  const std::string head = "HTTP/1.1 200\nName \t: value\nContent-Length: 2\n\n";
  Response response;
  ASSERT_EQ(parse_response(head, {}, false, response).size, head.size());
  base::Buffer out;
  write_response(response, false, {}, out);
  EXPECT_EQ(out.view(), "HTTP/1.1 200 \r\nName: value\r\nContent-Length: 2\r\n\r\n");
}

TEST(ParseResponse, RefusesBadStatusLines) {
  for (const std::string& line : {"HTTP/1.1 99 x"s, "HTTP/1.1 099"s, "HTTP/1.1 2000"s, "HTTP/2.0 200"s, "HTTP/1.1"s,
                                  "HTTP/1.1 -20"s, "HTTP/1.1 200 O\0K"s, ""s}) {
    Response response;
    EXPECT_EQ(parse_response(line + "\r\n\r\n", {}, false, response).refusal, 502) << line;
  }
}

}  // namespace
}  // namespace ringway::http
