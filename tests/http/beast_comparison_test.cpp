// Mutates requests and holds the parser to Boost.Beast: whatever we accept, Beast must read in the same way, both as it
// came and as we write it on. A difference would let one request pass for two.
#include <gtest/gtest.h>

#include <boost/beast/http/basic_parser.hpp>
#include <map>
#include <optional>
#include <random>

#include "base/text.h"
#include "http/parser.h"
#include "http/writer.h"

namespace ringway::http {
namespace {

namespace beast = boost::beast;

struct Reading {
  std::string method;
  std::multimap<std::string, std::string> fields;
  std::string body;
  size_t size = 0;
};

class BeastReader final : public beast::http::basic_parser<true> {
 public:
  static std::optional<Reading> read(std::string_view input) {
    BeastReader reader;
    reader.eager(true);
    while (!reader.is_done()) {
      beast::error_code error;
      const std::string_view rest = input.substr(reader.reading_.size);
      reader.reading_.size += reader.put(boost::asio::const_buffer(rest.data(), rest.size()), error);
      if (error || rest.empty()) return std::nullopt;
    }
    return reader.reading_;
  }

 private:
  using Text = beast::string_view;
  using Error = beast::error_code&;

  void on_request_impl(beast::http::verb, Text method, Text, int, Error) override {
    reading_.method = std::string(method);
  }
  void on_field_impl(beast::http::field, Text name, Text value, Error) override {
    reading_.fields.emplace(std::string(name), std::string(value));
  }
  size_t on_body_impl(Text body, Error) override {
    reading_.body.append(body.data(), body.size());
    return body.size();
  }
  size_t on_chunk_body_impl(uint64_t, Text body, Error error) override { return on_body_impl(body, error); }
  void on_response_impl(int, Text, int, Error) override {}
  void on_header_impl(Error) override {}
  void on_body_init_impl(const boost::optional<uint64_t>&, Error) override {}
  void on_chunk_header_impl(uint64_t, Text, Error) override {}
  void on_finish_impl(Error) override {}

  Reading reading_;
};

// Reads the body `piece` bytes at a time. `written` is the request as a backend would get it.
std::optional<Reading> read_ours(std::string_view input, size_t piece, std::string& written) {
  Request request;
  Parsed parsed = parse_request(input, {}, request);
  if (parsed.size == 0) return std::nullopt;
  Reading reading{std::string(request.method), {}, {}, parsed.size};
  for (const Field& field : request.fields) reading.fields.emplace(field.name, field.value);

  Fields trailers;
  for (size_t arrived = parsed.size; !parsed.body.done();) {
    const auto step = arrived == reading.size
                          ? BodyReader::Step{}
                          : parsed.body.next(input.substr(reading.size, arrived - reading.size), trailers);
    if (step.failed || (step.used == 0 && arrived == input.size())) return std::nullopt;
    if (step.used == 0) arrived = std::min(input.size(), arrived + piece);
    reading.size += step.used;
    reading.body += step.data;
  }

  base::Buffer out;
  write_request(request, out);
  const bool chunked = request.body == Body::streamed;
  if (chunked && !reading.body.empty()) out.append(ChunkLine(reading.body.size()).view());
  out.append(reading.body);
  if (chunked && !reading.body.empty()) out.append(kChunkEnd);
  if (chunked) write_last_chunk(trailers, out);
  written = out.view();
  return reading;
}

std::string mutate(std::mt19937& random) {
  static const std::vector<std::string> seeds{
      "GET /a?b=c HTTP/1.1\r\nHost: example.com\r\nCookie: sid=1; x=2\r\nAccept: text/html,application/xml\r\n\r\n",
      "POST /a HTTP/1.1\r\nHost: h\r\nContent-Length: 5\r\nConnection: close, x\r\nX: 1\r\n\r\nhelloGET",
      "PUT /a HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n3;x=1\r\nabc\r\nA\r\n0123456789\r\n0\r\nT: "
      "1\r\n\r\n",
  };
  static const std::vector<std::string> pieces{"\r",
                                               "\n",
                                               "\r\n",
                                               " ",
                                               "\t",
                                               ":",
                                               ",",
                                               ";",
                                               "0",
                                               "-",
                                               "f",
                                               "chunked",
                                               "Content-Length: 3\r\n",
                                               "Transfer-Encoding: chunked\r\n"};
  std::string text = seeds[random() % seeds.size()];
  for (auto edits = random() % 4; edits > 0; --edits) {
    const size_t at = random() % text.size();
    switch (random() % 3) {
      case 0: text.insert(at, pieces[random() % pieces.size()]); break;
      case 1: text.erase(at, 1 + random() % 3); break;
      default: text[at] = static_cast<char>(random());
    }
  }
  return text;
}

void expect_same(const Reading& ours, const Reading& theirs, size_t size) {
  EXPECT_EQ(theirs.method, ours.method);
  EXPECT_EQ(theirs.body, ours.body);
  EXPECT_EQ(theirs.size, size);
  for (const auto& field : ours.fields) {
    EXPECT_NE(std::find(theirs.fields.begin(), theirs.fields.end(), field), theirs.fields.end()) << field.first;
  }
}

TEST(BeastComparison, ReadsAcceptedRequestsAlike) {
  std::mt19937 random(1);
  int compared = 0;
  for (int round = 0; round < 60'000 && !HasFailure(); ++round) {
    const std::string input = mutate(random);
    std::string written;
    std::string written_from_pieces;
    const std::optional<Reading> ours = read_ours(input, input.size(), written);
    read_ours(input, 1 + random() % 5, written_from_pieces);
    ASSERT_EQ(written, written_from_pieces) << base::printable(input);
    if (!ours) continue;

    SCOPED_TRACE(base::printable(input));
    const std::optional<Reading> forwarded = BeastReader::read(written);
    ASSERT_TRUE(forwarded);
    expect_same(*ours, *forwarded, written.size());
    // Beast refuses a few things that we accept and then drop, such as odd chunk extensions.
    if (const std::optional<Reading> original = BeastReader::read(input)) {
      expect_same(*ours, *original, ours->size);
      ++compared;
    }
  }
  EXPECT_GT(compared, 15'000);
}

}  // namespace
}  // namespace ringway::http
