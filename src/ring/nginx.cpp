// The placement of nginx's `hash KEY consistent`.
#include <zlib.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>

#include "base/text.h"
#include "ring/on_circle.h"
#include "ring/schemes.h"

namespace ringway::ring {
namespace {

constexpr uint64_t kPointsPerWeight = 160;

uint32_t extend_crc(uint32_t crc, const void* bytes, size_t size) {
  return static_cast<uint32_t>(crc32_z(crc, static_cast<const Bytef*>(bytes), size));
}

// Its host and its port, which may be empty, with a NUL between them.
std::string spell(std::string name) {
  constexpr std::string_view kUnix = "unix:";
  if (base::starts_with_ignore_case(name, kUnix)) return name.substr(kUnix.size()) + '\0';
  const size_t colon = name.find_last_not_of("0123456789");
  if (colon == std::string::npos || name[colon] != ':') return name + '\0';
  name[colon] = '\0';
  return name;
}

}  // namespace

uint64_t hash_nginx(std::string_view key) { return extend_crc(0, key.data(), key.size()); }

Counts count_nginx(const Scheme& /*scheme*/, Nodes nodes) {
  return count_each(nodes, [](const Node& node) { return kPointsPerWeight * node.weight; });
}

Built build_nginx(const Scheme& scheme, Nodes nodes) {
  const Counts counts = count_nginx(scheme, nodes);
  Positions<uint32_t> positions(nodes.size());
  for (size_t index = 0; index < nodes.size(); ++index) {
    const auto stem = static_cast<uint32_t>(hash_nginx(spell(nodes[index].name)));
    for (uint32_t previous = 0; positions[index].size() < counts[index];) {
      const uint32_t bytes = boost::endian::native_to_little(previous);
      previous = positions[index].emplace_back(extend_crc(stem, &bytes, sizeof bytes));
    }
  }
  return place_on_circle(Algorithm::nginx, std::move(positions), Ties::drop);
}

}  // namespace ringway::ring
