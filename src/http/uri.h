// Reading the parts of a request's target.
#pragma once

#include <string>
#include <string_view>

namespace ringway::http {

// Appends the first non-empty value of the parameter, with %XX and "+" decoded. False if there is none.
bool append_query_value(std::string_view query, std::string_view name, std::string& out);

// Servers differ in how far they normalise a path. The standard way decodes escapes and resolves dot segments. The
// loose way also takes "\", %2F and %5C for "/", merges slashes, and takes "..;x" for "..".
enum class Reading { standard, loose };

// The escapes %25, %2F and %5C stay, in upper case, where they are not read as a slash. `path` starts with "/".
void normal_path(std::string_view path, Reading reading, std::string& out);

// True if both readings are sure to leave the path as it is.
bool is_plain_path(std::string_view path);

}  // namespace ringway::http
