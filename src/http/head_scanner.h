// The syntax of an HTTP/1 head: its lines and fields, without their meaning.
#pragma once

#include <string_view>

#include "http/fields.h"
#include "http/grammar.h"

namespace ringway::http {

enum class Scan : uint8_t { complete, incomplete, malformed, too_many_fields };

// Backends are allowed bare LF and blanks before a colon. Clients are not: another parser could read those differently.
enum class Leniency : uint8_t { strict, backend };

class HeadScanner {
 public:
  HeadScanner(std::string_view input, Leniency leniency)
      : begin_(input.data()), at_(begin_), end_(begin_ + input.size()), lenient_(leniency == Leniency::backend) {}

  // The rest of the line, which holds no control character but tabs.
  Scan read_line(std::string_view& line);
  // Up to and including the blank line. A field for which `take(id, value)` is true counts, but is not added.
  template <class Take>
  Scan read_fields(size_t most, Fields& fields, Take take) {
    fields.clear();
    // A folded line starts with a blank, which is neither a name nor a line end.
    for (size_t count = 0; at_ != end_ && kTokenChars.has(*at_); ++count) {
      Field field;
      if (const Scan scan = read_field(field); scan != Scan::complete) return scan;
      if (count == most) return Scan::too_many_fields;
      if (!take(field.id, field.value)) fields.add(field.id, field.name, field.value, field.verbatim);
    }
    return read_line_end();
  }
  size_t used() const { return static_cast<size_t>(at_ - begin_); }

 private:
  Scan read_field(Field& field);
  Scan read_line_end();

  const char* begin_;
  const char* at_;
  const char* end_;
  bool lenient_;
};

}  // namespace ringway::http
