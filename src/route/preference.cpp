#include "route/preference.h"

#include <fmt/core.h>

#include "http/grammar.h"

namespace ringway::route {
namespace {

void append_name(std::string_view name, std::string& out) {
  static constexpr http::CharSet kPlain("-._~:/@[]");
  for (const char c : name) {
    kPlain.has(c) ? out += c : out += fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
}

}  // namespace

void remove_preference(const config::PreferenceHeader& header, http::Fields& fields) {
  fields.remove_if([&](const http::Field& field) { return http::same_to_cgi(field.name, header.name); });
}

void set_preference(const Pool& pool, std::optional<uint64_t> hash, http::Fields& fields, std::string& storage) {
  const config::PreferenceHeader& header = *pool.config->preference_header;
  remove_preference(header, fields);
  if (!hash) return;
  storage.clear();
  for (const ring::Index index : pool.configured->preference(*hash, 1 + header.successors)) {
    if (!storage.empty()) storage += ", ";
    append_name((*pool.backends)[index].name, storage);
  }
  fields.add(http::Name::other, header.name, storage);
}

}  // namespace ringway::route
