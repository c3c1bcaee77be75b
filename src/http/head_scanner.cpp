#include "http/head_scanner.h"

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

Scan HeadScanner::read_field(Field& field) {
  std::string_view line;
  if (const Scan scan = read_line(line); scan != Scan::complete) return scan;

  // The line's end stops every scan.
  const char* cursor = skip_token(line.data(), end_);
  field.name = {line.data(), cursor};
  field.id = classify(field.name);
  field.verbatim = at_ == line.end() + 2 && cursor[0] == ':' && cursor[1] == ' ' && !base::is_blank(cursor[2]) &&
                   !base::is_blank(line.back());
  if (field.verbatim) {
    field.value = {cursor + 2, line.end()};
    return Scan::complete;
  }
  while (lenient_ && base::is_blank(*cursor)) ++cursor;
  if (*cursor != ':') return Scan::malformed;
  field.value = base::trim({cursor + 1, line.end()});
  return Scan::complete;
}

}  // namespace ringway::http
