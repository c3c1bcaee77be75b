// Why work could not be served, and what follows from each cause.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ringway::base {

enum class Cause : uint8_t {
  connect_error,
  connect_timeout,
  closed,
  bad_response,
  response_timeout,
  body_timeout,
  stale_keepalive,
  resources,
  removed,
  no_backend,
  no_key,
  queue_full,
  queue_timeout,
  overloaded,
};

struct Failure {
  Cause cause;
  bool sent = false;     // the backend may have received some of the request
  bool crossed = false;  // it had closed before any arrived, so the request did not bring that about
  bool echo = false;     // another request on the same connection has reported it already
  int error = 0;         // the errno of a failed connect
};

struct Consequence {
  enum class Retry : uint8_t { never, same_backend, successor };
  // Whose error it is counted as. The last two also count towards ejecting the backend.
  enum class Blame : uint8_t { pool, backend, backend_connects, backend_responses };

  std::string_view label;
  int status;
  Retry retry;
  Blame blame;
};

// In the order of Cause.
constexpr auto kConsequences = [] {
  using enum Consequence::Retry;
  using enum Consequence::Blame;
  return std::to_array<Consequence>({
      {"connect_error", 503, successor, backend_connects},
      {"connect_timeout", 504, successor, backend_connects},
      {"closed", 502, successor, backend},
      {"bad_response", 502, never, backend},
      {"response_timeout", 504, never, backend_responses},
      {"body_timeout", 504, never, backend},
      {"stale_keepalive", 502, same_backend, pool},
      {"resources", 503, never, pool},
      {"removed", 503, never, pool},
      {"no_backend", 503, never, pool},
      {"no_key", 400, never, pool},
      {"queue_full", 503, never, pool},
      {"queue_timeout", 503, never, pool},
      {"overloaded", 503, never, pool},
  });
}();

constexpr const Consequence& consequence(Cause cause) { return kConsequences[static_cast<size_t>(cause)]; }

// The cause for a connect that failed with this errno.
Cause connect_cause(int error);

}  // namespace ringway::base
