#include "route/edits.h"

#include "base/text.h"

namespace ringway::route {

void edit(const config::HeaderEdits& edits, http::Fields& fields) {
  const auto remove = [&](std::string_view name) {
    fields.remove_if([name](const http::Field& field) { return base::equals_ignore_case(field.name, name); });
  };
  for (const std::string& name : edits.remove) remove(name);
  for (const auto& [name, value] : edits.set) {
    remove(name);
    fields.add(name, value);
  }
}

void edit(const config::HeaderEdits& edits, http::Request& request) {
  edit(edits, request.fields);
  if (const http::Field* host = request.fields.find(http::Name::host)) {
    request.authority = host->value;
    request.fields.remove(http::set_of(http::Name::host));
  }
}

}  // namespace ringway::route
