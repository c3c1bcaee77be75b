#include "http/caching.h"

#include <vector>

#include "http/grammar.h"

namespace ringway::http {
namespace {

using base::equals_ignore_case;

// With Cache-Control, the fields that CDNs obey in its place.
bool steers_caches(std::string_view name) {
  constexpr std::string_view kControl = "cache-control";
  return equals_ignore_case(name.substr(name.size() - std::min(name.size(), kControl.size())), kControl) ||
         equals_ignore_case(name, "surrogate-control") || equals_ignore_case(name, "edge-control") ||
         equals_ignore_case(name, "x-accel-expires");
}

// `private` with a list of fields is among them, since it lets the rest be shared.
bool concerns_sharing(std::string_view directive) {
  const std::string_view name = base::trim(base::take_until(directive, '='));
  return equals_ignore_case(name, "public") || equals_ignore_case(name, "private") ||
         equals_ignore_case(name, "s-maxage");
}

}  // namespace

void make_private(Fields& fields, std::string& storage) {
  storage = "private";
  for (const Field& field : fields) {
    if (!equals_ignore_case(field.name, "cache-control")) continue;
    std::vector<std::string_view> kept;
    for (std::string_view rest = field.value; !rest.empty();) {
      const std::string_view directive = take_last(rest, ',');
      if (!directive.empty() && !concerns_sharing(directive)) kept.push_back(directive);
    }
    for (; !kept.empty(); kept.pop_back()) storage.append(", ").append(kept.back());
  }
  fields.remove_if([](const Field& field) { return steers_caches(field.name); });
  fields.add("Cache-Control", storage);
}

}  // namespace ringway::http
