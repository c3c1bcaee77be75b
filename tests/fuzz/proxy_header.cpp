// The PROXY header. Splits change nothing, nor does what follows it, and its addresses survive being passed on.
#include "support.h"
#include "wire/proxy_protocol.h"

namespace ringway::fuzz {
namespace {

auto summary(const wire::ProxyHeader& header) {
  const base::Ends ends = header.ends.value_or(base::Ends{});
  return std::tuple(header.size, header.invalid, header.ends.has_value(), ends.source, ends.destination);
}

auto read_header(Arrivals arrivals) {
  wire::ProxyHeader header;
  while (header.size == 0 && !header.invalid && arrivals.receive()) header = wire::parse_proxy_header(arrivals.view());
  return summary(header);
}

}  // namespace

void test(std::string_view input) {
  read_split(input, read_header);
  const wire::ProxyHeader header = wire::parse_proxy_header(input);
  if (header.size == 0) return;
  REQUIRE(!header.invalid && header.size <= input.size());
  REQUIRE(summary(wire::parse_proxy_header(input.substr(0, header.size))) == summary(header));
  for (const auto version : {config::ProxyProtocol::v1, config::ProxyProtocol::v2}) {
    const std::string passed = wire::make_proxy_header(version, header.ends);
    REQUIRE(summary(wire::parse_proxy_header(passed)) == summary({passed.size(), false, header.ends}));
  }
}

}  // namespace ringway::fuzz
