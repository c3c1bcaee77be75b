// Takes the framing off an HTTP/1 body.
#pragma once

#include <cstdint>
#include <string_view>

#include "http/fields.h"

namespace ringway::http {

class BodyReader {
 public:
  struct Step {
    size_t used = 0;  // 0: more input is needed
    std::string_view data;
    bool failed = false;
  };

  static BodyReader sized(uint64_t length) { return {State::sized, length}; }
  static BodyReader chunked() { return {State::chunk_size, 0}; }
  static BodyReader until_close() { return {State::until_close, UINT64_MAX}; }
  BodyReader() = default;

  // Reads one piece of data or framing from the front of `input`. `trailers` is filled by the last step.
  Step next(std::string_view input, Fields& trailers);
  bool done() const { return state_ == State::done; }
  bool ends_at_close() const { return state_ == State::until_close; }

  // How many of the coming bytes are data for certain, and the way to say that some were passed on unseen.
  uint64_t data_ahead() const { return remaining_; }
  void skip(uint64_t bytes);

 private:
  enum class State : uint8_t { sized, until_close, chunk_size, chunk_data, chunk_end, trailers, done };

  BodyReader(State state, uint64_t remaining) : remaining_(remaining), state_(state) {}
  Step read_chunk_size(std::string_view input);
  Step read_trailers(std::string_view input, Fields& trailers);

  uint64_t remaining_ = 0;
  State state_ = State::done;
};

}  // namespace ringway::http
