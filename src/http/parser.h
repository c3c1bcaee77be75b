// Turns an HTTP/1 head into a message: checks it, settles its framing and takes out what concerns one connection.
#pragma once

#include <string_view>

#include "http/body_reader.h"
#include "http/limits.h"
#include "http/message.h"

namespace ringway::http {

struct Parsed {
  size_t size = 0;  // of the head; 0 if it is unfinished or refused
  int refusal = 0;  // the status with which to refuse it
  bool persistent = false;
  BodyReader body;
};

// The message holds views of `input`.
Parsed parse_request(std::string_view input, const Limits& limits, Request& request);
Parsed parse_response(std::string_view input, const Limits& limits, bool answers_head, Response& response);

// False if the bytes that came after the first `seen` cannot finish a head, which keeps a trickled one cheap.
inline bool worth_parsing(std::string_view input, size_t seen, const Limits& limits) {
  return seen == 0 || input.size() >= limits.head_bytes || input.find('\n', seen) != std::string_view::npos;
}

}  // namespace ringway::http
