#include "http/connection_fields.h"

#include "http/grammar.h"

namespace ringway::http {

using base::equals_ignore_case;

bool ConnectionFields::take(Name id, std::string_view value) {
  switch (id) {
    case Name::host:
      ++hosts;
      host = value;
      break;
    case Name::content_length: read_length(value); break;
    case Name::transfer_encoding: read_codings(value); break;
    case Name::connection: for_each_element(value, [this](std::string_view option) { read_option(option); }); break;
    case Name::upgrade:
      if (upgrade.empty()) upgrade = value;
      break;
    case Name::te:
      for_each_element(value,
                       [this](std::string_view name) { accepts_trailers |= equals_ignore_case(name, "trailers"); });
      break;
    case Name::keep_alive:
    case Name::proxy_connection: break;
    default: return false;
  }
  return true;
}

void ConnectionFields::remove_named(Fields& fields) const {
  for (const std::string_view name : named_) {
    fields.remove_if([name](const Field& field) { return equals_ignore_case(field.name, name); });
  }
}

ConnectionFields::Coding ConnectionFields::coding() const {
  if (codings_ == 0) return Coding::none;
  if (!last_is_chunked_ || chunked_codings_ > 1) return Coding::invalid;
  return codings_ == 1 ? Coding::chunked : Coding::unsupported;
}

void ConnectionFields::read_length(std::string_view value) {
  if (value.ends_with(',')) malformed = true;
  do {
    const auto number = base::parse_integer<uint64_t>(base::trim(base::take_until(value, ',')));
    if (!number || *number > INT64_MAX || (length && length != number)) malformed = true;
    length = number;
  } while (!value.empty());
}

void ConnectionFields::read_codings(std::string_view value) {
  // An empty element counts as a coding, so that it cannot pass for none.
  if (value.ends_with(',')) ++codings_;
  do {
    last_is_chunked_ = equals_ignore_case(base::trim(base::take_until(value, ',')), "chunked");
    chunked_codings_ += last_is_chunked_ ? 1 : 0;
    ++codings_;
  } while (!value.empty());
}

void ConnectionFields::read_option(std::string_view option) {
  if (is_word(option, "keep-alive")) {
    keep_alive_ = true;
  } else if (is_word(option, "upgrade")) {
    upgrade_option = true;
  } else if (named_.size() == named_.capacity()) {
    malformed = true;
  } else {
    close_ |= is_word(option, "close");
    named_.push_back(option);
  }
}

}  // namespace ringway::http
