// What an HTTP/1 head says about framing and about its own connection.
#pragma once

#include <boost/container/static_vector.hpp>
#include <optional>

#include "http/message.h"

namespace ringway::http {

class ConnectionFields {
 public:
  enum class Coding : uint8_t { none, chunked, unsupported, invalid };

  // Reads the field if it is one of these.
  bool take(Name id, std::string_view value);
  // Removes the fields that Connection names.
  void remove_named(Fields& fields) const;

  Coding coding() const;
  bool persistent(Version version) const { return !close_ && (version == Version::http11 || keep_alive_); }
  // Two parsers could disagree about where such a message ends.
  bool ambiguous(Version version) const { return codings_ > 0 && (length || version == Version::http10); }

  bool malformed = false;
  unsigned hosts = 0;
  std::string_view host;
  std::optional<uint64_t> length;
  bool upgrade_option = false;
  std::string_view upgrade;
  bool accepts_trailers = false;

 private:
  void read_length(std::string_view value);
  void read_codings(std::string_view value);
  void read_option(std::string_view option);

  unsigned codings_ = 0;
  unsigned chunked_codings_ = 0;
  bool last_is_chunked_ = false;
  bool close_ = false;
  bool keep_alive_ = false;
  // Bounded, since each is compared with every field.
  boost::container::static_vector<std::string_view, 32> named_;
};

}  // namespace ringway::http
