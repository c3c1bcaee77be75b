// Reading the parts of a request's target.
#pragma once

#include <string>
#include <string_view>

namespace ringway::http {

// Appends the first non-empty value of the parameter, with %XX and "+" decoded unless `as_sent`. False if there is
// none.
bool append_query_value(std::string_view query, std::string_view name, std::string& out, bool as_sent = false);

// Servers differ in how far they normalise a path. All decode escapes and resolve dot segments, and some take any mix
// of these liberties.
enum Reading : unsigned {
  standard = 0,
  escaped_slashes = 1,     // %2F is a slash
  backslashes = 2,         // so are "\" and %5C
  merged_slashes = 4,      // "//" is "/"
  segment_parameters = 8,  // "..;x" is ".."
  loose = 15,
};

// The escapes %25, %2F and %5C stay, in upper case, where they are not read as a slash. `path` starts with "/".
void normal_path(std::string_view path, Reading reading, std::string& out);

// True if all readings are sure to leave the path as it is.
bool is_plain_path(std::string_view path);

}  // namespace ringway::http
