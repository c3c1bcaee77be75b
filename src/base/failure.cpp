#include "base/failure.h"

#include <cerrno>

namespace ringway::base {

Cause connect_cause(int error) {
  switch (error) {
    case ETIMEDOUT: return Cause::connect_timeout;
    // Descriptors, memory or ports have run out here, which says nothing about the backend.
    case EMFILE:
    case ENFILE:
    case ENOMEM:
    case ENOBUFS:
    case EAGAIN:  // UDP's ports
    case EADDRNOTAVAIL: return Cause::resources;
    default: return Cause::connect_error;
  }
}

}  // namespace ringway::base
