#include "http/grammar.h"

#include "base/ip.h"

namespace ringway::http {

std::string_view take_last(std::string_view& list, char separator) {
  bool quoted = false;
  size_t start = list.size();
  for (; start > 0 && (quoted || list[start - 1] != separator); --start) {
    const bool escaped = quoted && start > 1 && list[start - 2] == '\\';
    if (list[start - 1] == '"' && !escaped) quoted = !quoted;
  }
  const std::string_view last = base::trim(list.substr(start));
  list = list.substr(0, start > 0 ? start - 1 : 0);
  return last;
}

bool is_valid_authority(std::string_view text) {
  // No comma: servers read X-Forwarded-Host as a list.
  static constexpr CharSet kHostChars("-._~%!$&'()*+;=");
  size_t host_size = 0;
  if (text.starts_with('[')) {
    const size_t bracket = text.find(']');
    if (bracket == std::string_view::npos) return false;
    const std::string_view literal = text.substr(1, bracket - 1);
    if (literal.find(':') == std::string_view::npos || !base::Ip::parse(literal)) return false;
    host_size = bracket + 1;
  } else {
    while (host_size < text.size() && kHostChars.has(text[host_size])) ++host_size;
  }
  const std::string_view port = text.substr(host_size);
  return host_size > 0 && (port.empty() || (port[0] == ':' && std::ranges::all_of(port.substr(1), base::is_digit)));
}

}  // namespace ringway::http
