// Reading cookies from a request.
#pragma once

#include <string_view>

#include "http/fields.h"

namespace ringway::http {

// The first non-empty value of the cookie with exactly this name, on any Cookie line; empty if there is none.
std::string_view find_cookie(const Fields& fields, std::string_view name);

}  // namespace ringway::http
