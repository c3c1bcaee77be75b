// The reader of a pool's `ring`, and what each scheme asks of the backends.
#pragma once

#include <optional>

#include "config/backends.h"

namespace ringway::config {

std::optional<ring::Scheme> ring_scheme(const Value& value);

// Refuses what the scheme cannot express, and fills in the default ids. `complete`: every entry was valid in itself.
// A problem of the whole ring is reported at the key of `where`.
void fit_to_scheme(const ring::Scheme& scheme, DeclaredBackends& backends, bool complete, const Value& where);

}  // namespace ringway::config
