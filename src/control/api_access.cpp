// Recognising browsers and bearer tokens.
#include "control/api_access.h"

#include <sodium.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace ringway::control {
namespace {

using Access = AdminRoute::Access;

// Browsers add these, and a page can neither remove nor forge them.
bool betrays_a_page(const http::Field& field) {
  if (base::equals_ignore_case(field.name, "origin")) return true;
  return base::equals_ignore_case(field.name, "sec-fetch-site") && field.value != "same-origin" &&
         field.value != "none";
}

auto digest(std::string_view text) {
  std::array<unsigned char, crypto_generichash_BYTES> hash{};
  crypto_generichash(hash.data(), hash.size(), reinterpret_cast<const unsigned char*>(text.data()), text.size(),
                     nullptr, 0);
  return hash;
}

// Digests are compared, so that the time taken tells nothing of a token's length either.
bool bears_token(const http::Fields& fields, std::span<const std::string> tokens) {
  const http::Field* field = fields.find(http::Name::authorization);
  if (field == nullptr) return false;
  std::string_view credentials = field->value;
  if (!base::equals_ignore_case(base::take_until(credentials, ' '), "bearer")) return false;
  const auto given = digest(base::trim(credentials));
  bool found = false;
  for (const std::string& token : tokens) found |= sodium_memcmp(digest(token).data(), given.data(), given.size()) == 0;
  return found;
}

}  // namespace

std::optional<Refusal> screen_on_socket(Access access, const http::Fields& fields) {
  if (access == Access::read || std::ranges::none_of(fields, betrays_a_page)) return std::nullopt;
  return Refusal{403, "a web page may not do this: the request has an Origin or a cross-site Sec-Fetch-Site"};
}

std::optional<Refusal> screen_on_port(Access access, const http::Fields& fields, std::span<const std::string> tokens) {
  if (access == Access::read) return std::nullopt;
  if (access == Access::keys) return Refusal{403, "this concerns keys, so it is served on the control socket only"};
  if (auto refusal = screen_on_socket(access, fields)) return refusal;
  if (tokens.empty()) {
    return Refusal{403, "the admin port is read-only: set admin.token_file, or use the control socket"};
  }
  if (bears_token(fields, tokens)) return std::nullopt;
  return Refusal{401, "a change needs \"Authorization: Bearer\" with a token from admin.token_file"};
}

}  // namespace ringway::control
