#include "http/writer.h"

#include <fmt/format.h>

#include <charconv>

#include "base/text.h"

namespace ringway::http {
namespace {

using namespace std::string_view_literals;
using base::put;

constexpr std::string_view kLineEnd = "\r\n";

template <class... Parts>
void append(base::Buffer& out, Parts... parts) {
  char* at = out.extend((parts.size() + ...));
  ((at = put(at, parts)), ...);
}

void append_fields(const Fields& fields, base::Buffer& out) {
  for (auto field = fields.begin(); field != fields.end();) {
    // Lines that came one after another go out in one copy.
    const char* begin = field->name.data();
    const char* end = begin;
    for (; field != fields.end() && field->verbatim && field->name.data() == end; ++field) {
      end = field->value.data() + field->value.size() + kLineEnd.size();
    }
    if (end != begin) {
      out.append({begin, end});
    } else {
      append(out, field->name, ": "sv, field->value, kLineEnd);
      ++field;
    }
  }
}

void append_framing(const Message& message, bool chunked, base::Buffer& out) {
  if (chunked) {
    append(out, "Transfer-Encoding: chunked\r\n"sv);
  } else if (message.length) {
    const fmt::format_int digits(*message.length);
    append(out, "Content-Length: "sv, std::string_view(digits.data(), digits.size()), kLineEnd);
  }
}

void append_upgrade(const Message& message, base::Buffer& out) {
  append(out, "Upgrade: "sv, message.upgrade, "\r\nConnection: Upgrade\r\n"sv);
}

}  // namespace

void write_request(const Request& request, base::Buffer& out) {
  append(out, request.method, " "sv, request.target, " HTTP/1.1\r\nHost: "sv, request.authority, kLineEnd);
  append_fields(request.fields, out);
  append_framing(request, request.body == Body::streamed, out);
  if (!request.upgrade.empty()) {
    append_upgrade(request, out);
  } else if (request.accepts_trailers) {
    append(out, "TE: trailers\r\nConnection: TE\r\n"sv);
  }
  append(out, kLineEnd);
}

void write_response(const Response& response, bool chunked, std::string_view connection, base::Buffer& out) {
  const fmt::format_int digits(response.status);
  append(out, "HTTP/1.1 "sv, std::string_view(digits.data(), digits.size()), " "sv, response.reason, kLineEnd);
  append_fields(response.fields, out);
  append_framing(response, chunked, out);
  if (!response.upgrade.empty()) {
    append_upgrade(response, out);
  } else if (!connection.empty()) {
    append(out, "Connection: "sv, connection, kLineEnd);
  }
  append(out, kLineEnd);
}

ChunkLine::ChunkLine(size_t size) {
  char* end = std::to_chars(text_.begin(), text_.end() - kLineEnd.size(), size, 16).ptr;
  size_ = static_cast<size_t>(put(end, kLineEnd) - text_.data());
}

void write_last_chunk(const Fields& trailers, base::Buffer& out) {
  append(out, "0\r\n"sv);
  append_fields(trailers, out);
  append(out, kLineEnd);
}

}  // namespace ringway::http
