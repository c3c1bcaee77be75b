// Writes messages as HTTP/1.1, with framing and connection fields made anew.
#pragma once

#include <array>
#include <string_view>

#include "base/buffer.h"
#include "http/message.h"

namespace ringway::http {

// A streamed body is announced as chunked.
void write_request(const Request& request, base::Buffer& out);

// `connection` is the value of that field, or empty.
void write_response(const Response& response, bool chunked, std::string_view connection, base::Buffer& out);

// The line that goes before a chunk's data. kChunkEnd goes after it.
class ChunkLine {
 public:
  explicit ChunkLine(size_t size);
  std::string_view view() const { return {text_.data(), size_}; }

 private:
  std::array<char, 18> text_;
  size_t size_;
};

constexpr std::string_view kChunkEnd = "\r\n";

void write_last_chunk(const Fields& trailers, base::Buffer& out);

}  // namespace ringway::http
