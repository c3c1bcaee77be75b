// Reading the parts of a request's target.
#pragma once

#include <string>
#include <string_view>

namespace ringway::http {

// Appends the first non-empty value of the parameter, with %XX and "+" decoded. False if there is none.
bool append_query_value(std::string_view query, std::string_view name, std::string& out);

}  // namespace ringway::http
