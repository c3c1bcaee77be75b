// Keeping a response out of shared caches.
#pragma once

#include <string>

#include "http/fields.h"

namespace ringway::http {

// The new Cache-Control lies in `storage`.
void make_private(Fields& fields, std::string& storage);

}  // namespace ringway::http
