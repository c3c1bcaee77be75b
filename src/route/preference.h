// The request header that tells a backend where its key belongs when all is well.
#pragma once

#include <optional>
#include <string>

#include "http/fields.h"
#include "route/snapshot.h"

namespace ringway::route {

// Removes a client's own copy, in every spelling that a server might read as the same.
void remove_preference(const config::PreferenceHeader& header, http::Fields& fields);

// The same, and then names the configured owner of `hash`, if there is a key, and its successors. The text lies in
// `storage`.
void set_preference(const Pool& pool, std::optional<uint64_t> hash, http::Fields& fields, std::string& storage);

}  // namespace ringway::route
