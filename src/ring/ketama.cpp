// The placement of memcached clients, as libmemcached's weighted ketama and twemproxy have it.
#include <md5.h>

#include <boost/endian/conversion.hpp>
#include <cmath>

#include "ring/format.h"
#include "ring/on_circle.h"
#include "ring/schemes.h"

namespace ringway::ring {
namespace {

using Words = std::array<uint32_t, MD5_DIGEST_LENGTH / sizeof(uint32_t)>;
constexpr float kDigestsEach = 40;
constexpr float kPointsPerDigest = std::tuple_size_v<Words>;

Words md5(std::string_view text) {
  MD5_CTX context;
  MD5Init(&context);
  MD5Update(&context, reinterpret_cast<const uint8_t*>(text.data()), text.size());
  Words words;
  MD5Final(reinterpret_cast<uint8_t*>(words.data()), &context);
  for (uint32_t& word : words) boost::endian::little_to_native_inplace(word);
  return words;
}

Built build_once(const Scheme& scheme, Nodes nodes) {
  const Counts counts = count_ketama(scheme, nodes);
  Positions<uint32_t> positions(nodes.size());
  for (size_t index = 0; index < nodes.size(); ++index) {
    for (unsigned digest = 0; positions[index].size() < counts[index]; ++digest) {
      for (const uint32_t word : md5(nodes[index].name + '-' + std::to_string(digest)))
        positions[index].push_back(word);
    }
  }
  return place_on_circle(Algorithm::ketama, std::move(positions));
}

}  // namespace

uint64_t hash_ketama(std::string_view key) { return md5(key)[0]; }

// In single precision, as theirs is: at some sizes of pool, equal backends get 39 digests.
Counts count_ketama(const Scheme& /*scheme*/, Nodes nodes) {
  const auto total = static_cast<float>(total_weight(nodes));
  return count_each(nodes, [&](const Node& node) {
    const float share = static_cast<float>(node.weight) / total;
    return kPointsPerDigest * std::floor(share * kDigestsEach * static_cast<float>(nodes.size()));
  });
}

Built build_ketama(const Scheme& scheme, Nodes nodes) { return rebuilt_on_change(build_once, scheme, nodes); }

}  // namespace ringway::ring
