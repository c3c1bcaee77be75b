#include "http/grpc.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace ringway::http {
namespace {

// HTTP/2 names are in lower case.
std::string_view value_of(const Request& request, std::string_view name) {
  const auto field = std::ranges::find(request.fields, name, &Field::name);
  return field != request.fields.end() ? field->value : "";
}

std::string_view code_for(int status) {
  switch (status) {
    case 400: return "3";  // INVALID_ARGUMENT
    case 408:
    case 504: return "4";   // DEADLINE_EXCEEDED
    case 404: return "12";  // UNIMPLEMENTED
    case 431: return "8";   // RESOURCE_EXHAUSTED
    case 502:
    case 503: return "14";  // UNAVAILABLE
    default: return "13";   // INTERNAL
  }
}

}  // namespace

bool is_grpc(const Request& request) {
  if (request.version != Version::http2 || request.method != "POST") return false;
  const std::string_view type = value_of(request, "content-type");
  return type.substr(0, type.find_first_of("+;")) == "application/grpc";
}

std::optional<base::Duration> grpc_timeout(const Request& request) {
  constexpr std::string_view kUnits = "HMSmun";
  constexpr std::array kMilliseconds{3.6e6, 6e4, 1e3, 1.0, 1e-3, 1e-6};
  const std::string_view text = value_of(request, "grpc-timeout");
  const size_t unit = text.empty() ? std::string_view::npos : kUnits.find(text.back());
  const auto count = base::parse_integer<uint32_t>(text.substr(0, text.size() - 1));
  if (unit == std::string_view::npos || !count) return std::nullopt;
  return std::min<base::Duration>(base::Duration(static_cast<int64_t>(*count * kMilliseconds[unit])),
                                  std::chrono::days(30));
}

void add_grpc_status(Fields& fields, int status) {
  fields.add("grpc-status", code_for(status));
  fields.add("grpc-message", reason_phrase(status));
}

}  // namespace ringway::http
