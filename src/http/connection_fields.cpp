#include "http/connection_fields.h"

#include <boost/container/static_vector.hpp>

#include "http/grammar.h"

namespace ringway::http {
namespace {

using base::equals_ignore_case;
using Coding = ConnectionFields::Coding;
// Bounded, since each is compared with every field.
using NamedFields = boost::container::static_vector<std::string_view, 32>;

constexpr NameSet kTaken = set_of(Name::connection, Name::content_length, Name::host, Name::keep_alive,
                                  Name::proxy_connection, Name::te, Name::transfer_encoding, Name::upgrade);

void read_length(std::string_view value, ConnectionFields& found) {
  if (value.ends_with(',')) found.malformed = true;
  do {
    const auto length = base::parse_integer<uint64_t>(base::trim(base::take_until(value, ',')));
    if (!length || *length > INT64_MAX || (found.length && found.length != length)) found.malformed = true;
    found.length = length;
  } while (!value.empty());
}

struct Codings {
  unsigned count = 0;
  unsigned chunked = 0;
  bool last_is_chunked = false;

  void read(std::string_view value) {
    // An empty element counts as a coding, so that it cannot pass for none.
    if (value.ends_with(',')) ++count;
    do {
      last_is_chunked = equals_ignore_case(base::trim(base::take_until(value, ',')), "chunked");
      chunked += last_is_chunked ? 1 : 0;
      ++count;
    } while (!value.empty());
  }

  Coding verdict() const {
    if (count == 0) return Coding::none;
    if (!last_is_chunked || chunked > 1) return Coding::invalid;
    return count == 1 ? Coding::chunked : Coding::unsupported;
  }
};

void read_option(std::string_view option, ConnectionFields& found, NamedFields& named) {
  if (equals_ignore_case(option, "keep-alive")) {
    found.keep_alive = true;
  } else if (equals_ignore_case(option, "upgrade")) {
    found.upgrade_option = true;
  } else if (named.size() == named.capacity()) {
    found.malformed = true;
  } else {
    found.close |= equals_ignore_case(option, "close");
    named.push_back(option);
  }
}

}  // namespace

ConnectionFields take_connection_fields(Fields& fields) {
  ConnectionFields found;
  NamedFields named;
  Codings codings;
  for (const Field& field : fields) {
    if ((set_of(field.id) & kTaken) == 0) continue;
    switch (field.id) {
      case Name::host:
        ++found.hosts;
        found.host = field.value;
        break;
      case Name::content_length: read_length(field.value, found); break;
      case Name::transfer_encoding: codings.read(field.value); break;
      case Name::connection:
        for_each_element(field.value, [&](std::string_view option) { read_option(option, found, named); });
        break;
      case Name::upgrade:
        if (found.upgrade.empty()) found.upgrade = field.value;
        break;
      case Name::te:
        for_each_element(field.value, [&](std::string_view coding) {
          found.accepts_trailers |= equals_ignore_case(coding, "trailers");
        });
        break;
      default: break;
    }
  }
  found.coding = codings.verdict();

  fields.remove(kTaken);
  for (const std::string_view name : named) {
    fields.remove_if([name](const Field& field) { return equals_ignore_case(field.name, name); });
  }
  return found;
}

}  // namespace ringway::http
