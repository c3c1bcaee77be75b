// The status page, which is built into the binary from the files in page/.
#pragma once

#include <string_view>

namespace ringway::control {

// One HTML document, with its style and script inlined.
std::string_view status_page();

// The Content-Security-Policy to serve it with: only that style and that script apply, and only its origin is asked.
std::string_view status_page_policy();

}  // namespace ringway::control
