// Setting and removing fields as a listener or route says.
#pragma once

#include "config/config.h"
#include "http/message.h"

namespace ringway::route {

// The new fields are views of `edits`.
void edit(const config::HeaderEdits& edits, http::Fields& fields);
void edit(const config::HeaderEdits& edits, http::Request& request);

}  // namespace ringway::route
