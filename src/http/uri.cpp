#include "http/uri.h"

#include "base/text.h"

namespace ringway::http {
namespace {

// Removes and returns the byte that the front of `text` stands for. A broken escape stands for itself.
char take_decoded(std::string_view& text) {
  if (text[0] == '%' && text.size() >= 3) {
    if (const auto byte = base::parse_integer<unsigned char>(text.substr(1, 2), 16)) {
      text.remove_prefix(3);
      return static_cast<char>(*byte);
    }
  }
  const char plain = text[0];
  text.remove_prefix(1);
  return plain;
}

void append_form_decoded(std::string_view text, std::string& out) {
  while (!text.empty()) {
    const bool is_space = text[0] == '+';
    const char byte = take_decoded(text);
    out += is_space ? ' ' : byte;
  }
}

void decode_path(std::string_view path, Reading reading, std::string& out) {
  while (!path.empty()) {
    const bool escaped = path[0] == '%';
    const char byte = take_decoded(path);
    if (byte == '%') {
      out += "%25";
    } else if (byte == '\\') {
      out += (reading & backslashes) != 0 ? "/" : "%5C";
    } else if (byte == '/' && escaped) {
      out += (reading & escaped_slashes) != 0 ? "/" : "%2F";
    } else {
      out += byte;
    }
  }
}

}  // namespace

void normal_path(std::string_view path, Reading reading, std::string& out) {
  std::string decoded;
  decode_path(path.substr(1), reading, decoded);
  decoded += '/';

  out = "/";
  for (std::string_view rest = decoded; !rest.empty();) {
    const std::string_view segment = base::take_until(rest, '/');
    const std::string_view name = (reading & segment_parameters) != 0 ? segment.substr(0, segment.find(';')) : segment;
    if (name == "..") {
      if (out.size() > 1) out.resize(out.rfind('/', out.size() - 2) + 1);
    } else if (name != "." && ((reading & merged_slashes) == 0 || !segment.empty())) {
      out.append(segment).append(rest.empty() ? "" : "/");
    }
  }
}

bool is_plain_path(std::string_view path) {
  char before = 0;
  for (const char c : path) {
    if (c == '%' || c == '\\' || (before == '/' && (c == '.' || c == '/'))) return false;
    before = c;
  }
  return true;
}

bool append_query_value(std::string_view query, std::string_view name, std::string& out, bool as_sent) {
  const size_t start = out.size();
  while (!query.empty()) {
    std::string_view value = base::take_until(query, '&');
    append_form_decoded(base::take_until(value, '='), out);
    const bool wanted = std::string_view(out).substr(start) == name;
    out.resize(start);
    if (wanted && !value.empty()) {
      if (as_sent) {
        out += value;
      } else {
        append_form_decoded(value, out);
      }
      return true;
    }
  }
  return false;
}

}  // namespace ringway::http
