// A copy of a request's body so far, kept while the request may have to be sent again.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/buffer.h"
#include "wire/stream.h"

namespace ringway::proxy {

class Replay {
 public:
  // The most that is kept of a request that a backend may have received.
  static constexpr size_t kMostBytes = 64 * 1024;

  bool possible() const { return possible_; }
  size_t size() const { return body_.size(); }

  void add(std::string_view bytes) {
    if (possible_) body_.append(bytes);
  }
  void add(const http::Fields& trailers) {
    if (!possible_) return;
    for (const http::Field& field : trailers) trailers_.emplace_back(field.name, field.value);
  }
  void give_up() {
    possible_ = false;
    body_.clear();
  }

  // False means congested.
  bool send(wire::Stream& stream, bool complete) const {
    const bool flowing = stream.send_body(body_.view());
    if (complete) {
      http::Fields trailers;
      for (const auto& [name, value] : trailers_) trailers.add(name, value);
      stream.send_end(trailers);
    }
    return flowing;
  }

 private:
  base::Buffer body_;
  std::vector<std::pair<std::string, std::string>> trailers_;
  bool possible_ = true;
};

}  // namespace ringway::proxy
