// HTTP/1 in both directions. However a stream is split it holds the same messages, and what is passed on holds them
// too.
#include "http/parser.h"
#include "http/writer.h"
#include "support.h"

namespace ringway::fuzz {
namespace {

struct Mode {
  bool responses = false;
  bool answers_head = false;
  http::Limits limits;
};

// A message as the proxy would pass it on.
struct Passed {
  std::string head;
  std::string body;
  std::string last_chunk;  // empty unless the body is streamed

  bool operator==(const Passed&) const = default;
};

struct Stream {
  std::vector<Passed> messages;
  bool finished = true;  // the last message
  int refusal = 0;

  bool operator==(const Stream&) const = default;
};

void check_fields(const http::Fields& fields) {
  using enum http::Name;
  REQUIRE(!fields.has_any(http::set_of(connection, content_length, host, te, transfer_encoding, upgrade)));
  for (const http::Field& field : fields) REQUIRE(!field.name.empty() && is_field_value(field.value));
}

http::Parsed parse_head(std::string_view bytes, const Mode& mode, Passed& passed, bool& streamed) {
  http::Request request;
  http::Response response;
  const http::Parsed parsed = mode.responses ? http::parse_response(bytes, mode.limits, mode.answers_head, response)
                                             : http::parse_request(bytes, mode.limits, request);
  if (parsed.size == 0) return parsed;
  const http::Message& message = mode.responses ? static_cast<http::Message&>(response) : request;
  REQUIRE(parsed.size <= mode.limits.head_bytes && message.fields.size() <= mode.limits.head_fields);
  REQUIRE(parsed.body.done() == (message.body == http::Body::none));
  check_fields(message.fields);

  streamed = message.body == http::Body::streamed;
  base::Buffer out;
  // HTTP/1.0 may name no host, and then the proxy supplies one.
  if (request.authority.empty()) request.authority = "backend";
  mode.responses ? http::write_response(response, streamed, "", out) : http::write_request(request, out);
  passed.head = out.view();
  return parsed;
}

// False if the stream ends first.
bool read_body(Arrivals& arrivals, http::BodyReader body, bool streamed, Stream& stream) {
  Passed& passed = stream.messages.back();
  http::Fields trailers;
  while (!body.done()) {
    const http::BodyReader::Step step = body.next(arrivals.view(), trailers);
    if (step.failed) {
      stream.refusal = 400;
      return false;
    }
    passed.body += step.data;
    arrivals.consume(step.used);
    if (step.used == 0 && !arrivals.receive()) return false;
  }
  check_fields(trailers);
  base::Buffer out;
  if (streamed) http::write_last_chunk(trailers, out);
  passed.last_chunk = out.view();
  return true;
}

Stream read_stream(Arrivals arrivals, const Mode& mode) {
  Stream stream;
  for (size_t seen = 0; stream.finished;) {
    Passed passed;
    bool streamed = false;
    const std::string_view bytes = arrivals.view();
    http::Parsed parsed;
    if (http::worth_parsing(bytes, seen, mode.limits)) parsed = parse_head(bytes, mode, passed, streamed);
    if (parsed.size == 0 && parsed.refusal == 0) {
      REQUIRE(bytes.size() < mode.limits.head_bytes);
      seen = bytes.size();
      if (arrivals.receive()) continue;
      // Putting off a parse may delay a refusal, but never a message.
      parsed = parse_head(bytes, mode, passed, streamed);
      REQUIRE(parsed.size == 0);
    }
    stream.refusal = parsed.refusal;
    if (parsed.size == 0) break;
    seen = 0;
    arrivals.consume(parsed.size);
    stream.messages.push_back(passed);
    stream.finished = read_body(arrivals, parsed.body, streamed, stream);
  }
  return stream;
}

std::string write_stream(const std::vector<Passed>& messages) {
  std::string out;
  for (const Passed& message : messages) {
    const bool in_chunk = !message.last_chunk.empty() && !message.body.empty();
    out += message.head;
    if (in_chunk) out += http::ChunkLine(message.body.size()).view();
    out += message.body;
    if (in_chunk) out += http::kChunkEnd;
    out += message.last_chunk;
  }
  return out;
}

}  // namespace

void test(std::string_view input) {
  const uint8_t choices = take_byte(input);
  Mode mode{(choices & 1) != 0, (choices & 2) != 0};
  if ((choices & 4) != 0) mode.limits = {.head_bytes = 64U + choices, .head_fields = 4};
  Stream stream = read_split(input, [&](Arrivals arrivals) { return read_stream(std::move(arrivals), mode); });

  if (!stream.finished) stream.messages.pop_back();
  mode.limits = {.head_bytes = 1 << 20, .head_fields = 1024};
  const std::string written = write_stream(stream.messages);
  REQUIRE(read_stream(Arrivals::at_once(written), mode) == Stream{stream.messages});
}

}  // namespace ringway::fuzz
