#include "http/cookies.h"

#include "base/text.h"

namespace ringway::http {

std::string_view find_cookie(const Fields& fields, std::string_view name) {
  for (const Field& field : fields) {
    if (field.id != Name::cookie) continue;
    for (std::string_view rest = field.value; !rest.empty();) {
      std::string_view pair = base::trim(base::take_until(rest, ';'));
      if (!pair.starts_with(name) || base::trim(base::take_until(pair, '=')) != name) continue;
      if (const std::string_view value = base::trim(pair); !value.empty()) return value;
    }
  }
  return {};
}

}  // namespace ringway::http
