// The fields of an access log line, as JSON or as key=value text.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/buffer.h"
#include "base/clock.h"
#include "config/config.h"

namespace ringway::proxy {

// Each field starts with its separator, so that lines can be put together from parts. Empty text is left out.
class LogLine {
 public:
  LogLine(config::AccessLog::Format format, base::Buffer& out)
      : json_(format == config::AccessLog::Format::json), out_(out) {}

  // Starts a line with its first field.
  void begin(std::string_view time);
  void end() { out_.append(json_ ? "}\n" : "\n"); }

  // Text of our own, which needs no escaping.
  void word(std::string_view key, std::string_view value);
  // A name from the config file: valid UTF-8 without control characters.
  void name(std::string_view key, std::string_view value);
  // Any bytes. Those that are not visible ASCII, quotes and backslashes are percent-encoded, and a long value is cut.
  void traffic(std::string_view key, std::string_view value);
  void number(std::string_view key, uint64_t value);
  void milliseconds(std::string_view key, base::Clock::duration value);

 private:
  // Adds the key and room for a value, which the caller fills in.
  char* field(std::string_view key, size_t size, bool quoted);

  bool json_;
  base::Buffer& out_;
};

}  // namespace ringway::proxy
