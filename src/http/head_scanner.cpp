#include "http/head_scanner.h"

#include "http/grammar.h"

namespace ringway::http {

Scan HeadScanner::read_line_end() {
  if (end_ - at_ >= 2 && at_[0] == '\r' && at_[1] == '\n') {
    at_ += 2;
    return Scan::complete;
  }
  if (at_ == end_ || (at_[0] == '\r' && at_ + 1 == end_)) return Scan::incomplete;
  return *at_++ == '\n' && lenient_ ? Scan::complete : Scan::malformed;
}

Scan HeadScanner::read_line(std::string_view& line) {
  const char* start = at_;
  at_ = find_control(start, end_);
  line = {start, at_};
  return read_line_end();
}

Scan HeadScanner::read_fields(size_t most, Fields& fields) {
  fields.clear();
  while (true) {
    // A folded line starts with a blank, which is neither a name nor a line end.
    if (at_ == end_ || !kTokenChars.has(*at_)) return read_line_end();
    std::string_view line;
    if (const Scan scan = read_line(line); scan != Scan::complete) return scan;

    // The line's end stops both loops.
    const char* cursor = skip_token(line.data(), end_);
    const std::string_view name(line.data(), cursor);
    while (lenient_ && base::is_blank(*cursor)) ++cursor;
    if (*cursor != ':') return Scan::malformed;
    if (fields.size() == most) return Scan::too_many_fields;
    const std::string_view value = base::trim({cursor + 1, line.end()});
    const bool verbatim = cursor == name.end() && cursor[1] == ' ' && value.begin() == cursor + 2 &&
                          value.end() == line.end() && at_ == line.end() + 2;
    fields.add(classify(name), name, value, verbatim);
  }
}

}  // namespace ringway::http
