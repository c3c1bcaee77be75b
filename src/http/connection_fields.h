// What an HTTP/1 head says about framing and about its own connection.
#pragma once

#include <optional>

#include "http/message.h"

namespace ringway::http {

struct ConnectionFields {
  enum class Coding : uint8_t { none, chunked, unsupported, invalid };

  bool malformed = false;
  unsigned hosts = 0;
  std::string_view host;
  std::optional<uint64_t> length;
  Coding coding = Coding::none;
  bool close = false;
  bool keep_alive = false;
  bool upgrade_option = false;
  std::string_view upgrade;
  bool accepts_trailers = false;

  bool persistent(Version version) const { return !close && (version == Version::http11 || keep_alive); }
  // Two parsers could disagree about where such a message ends.
  bool ambiguous(Version version) const { return coding != Coding::none && (length || version == Version::http10); }
};

// Reads these fields and removes them, with those that Connection names.
ConnectionFields take_connection_fields(Fields& fields);

}  // namespace ringway::http
