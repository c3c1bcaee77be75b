// An HTTP/2 header block, decoded and kept in one buffer, and the messages that it stands for.
#pragma once

#include <string_view>

#include "base/buffer.h"
#include "http/limits.h"
#include "http/message.h"

namespace ringway::http {

// Its fields have passed nghttp2's checks of names, values and pseudo-headers. Messages hold views of the block.
class FieldBlock {
 public:
  // Past the limits it only counts.
  void add(std::string_view name, std::string_view value, const Limits& limits);
  void clear() { *this = {}; }
  bool too_large() const { return too_large_; }
  size_t bytes() const { return bytes_; }

  // `ended`: no frame follows. False if the request is malformed.
  bool read(Request& request, bool ended) const;
  void read(Response& response, bool ended, bool answers_head) const;
  void read_trailers(Fields& trailers) const;

 private:
  template <class Visit>
  void for_each(Visit visit) const;

  base::Buffer buffer_;
  uint32_t bytes_ = 0;
  uint16_t count_ = 0;
  bool too_large_ = false;
};

}  // namespace ringway::http
