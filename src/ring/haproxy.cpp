// The placement of HAProxy's `hash-type consistent`, where the nearest point wins, on whichever side it lies.
#include <boost/endian/conversion.hpp>

#include "ring/schemes.h"
#include "ring/shares.h"
#include "ring/walk.h"

namespace ringway::ring {
namespace {

constexpr uint32_t kPointsPerWeight = 16;
constexpr uint32_t kPointsPerId = 4096;

uint32_t mix(uint32_t x) {
  x = 4097 * x + 0x7ED55D16;
  x ^= (x >> 19) ^ 0xC761C23C;
  x = 33 * x + 0x165667B1;
  x = (x + 0xD3A2646C) ^ (512 * x);
  x = 9 * x + 0xFD7046C5;
  x ^= (x >> 16) ^ 0xB55A4F09;
  return 3221225473U * x;
}

// Walking anticlockwise is walking clockwise on the circle's mirror image. Ranks are indexes.
class EitherWay final : public Placement {
 public:
  EitherWay(Walk<uint32_t> ahead, Walk<uint32_t> behind)
      : Placement(Algorithm::haproxy), ahead_(std::move(ahead)), behind_(std::move(behind)) {}

  Index owner(uint64_t hash) const override {
    return nearest(hash, [](Rank) { return true; });
  }
  Index find(uint64_t hash, base::FunctionRef<bool(Index)> accept) const override { return nearest(hash, accept); }

  // Each end of an arc has half of it.
  std::vector<double> shares() const override {
    std::vector<double> shares = shares_by_rank(ahead_, 1);
    const std::vector<double> mirrored = shares_by_rank(behind_, 1);
    for (size_t i = 0; i < shares.size(); ++i) shares[i] = (shares[i] + mirrored[i]) / 2;
    return shares;
  }

  Built restricted_to(const std::vector<bool>& usable) const override {
    const auto is_usable = [&](Rank backend) { return usable.at(backend); };
    return std::make_shared<EitherWay>(ahead_.restricted_to(is_usable), behind_.restricted_to(is_usable));
  }

 private:
  template <class Predicate>
  Index nearest(uint64_t hash, const Predicate& accept) const {
    static_assert(kNoRank == kNobody);
    const auto probe = static_cast<uint32_t>(hash);
    const uint32_t mirrored = -probe;
    const auto ahead = ahead_.nearest({&probe, 1}, accept);
    const auto behind = behind_.nearest({&mirrored, 1}, accept);
    return rank(position(behind) <= position(ahead) ? behind : ahead);
  }

  Walk<uint32_t> ahead_;
  Walk<uint32_t> behind_;
};

}  // namespace

uint64_t hash_haproxy(std::string_view key) {
  uint32_t sdbm = 0;
  for (const char byte : key) sdbm = 65599 * sdbm + static_cast<unsigned char>(byte);
  return mix(sdbm);
}

uint64_t hash_haproxy_address(const base::Ip& address) {
  uint32_t folded = 0;
  for (std::string_view rest = address.bytes(); !rest.empty(); rest.remove_prefix(sizeof folded)) {
    folded ^= boost::endian::load_big_u32(reinterpret_cast<const unsigned char*>(rest.data()));
  }
  return mix(folded);
}

Counts count_haproxy(const Scheme& /*scheme*/, Nodes nodes) {
  return count_each(nodes, [](const Node& node) { return kPointsPerWeight * node.weight; });
}

Built build_haproxy(const Scheme& scheme, Nodes nodes) {
  const Counts counts = count_haproxy(scheme, nodes);
  Positions<uint32_t> positions(nodes.size());
  Positions<uint32_t> mirrored(nodes.size());
  for (size_t index = 0; index < nodes.size(); ++index) {
    for (uint32_t point = 0; point < counts[index]; ++point) {
      positions[index].push_back(mix(kPointsPerId * nodes[index].id + point));
      mirrored[index].push_back(-positions[index].back());
    }
  }
  return std::make_shared<EitherWay>(Walk(std::move(positions)), Walk(std::move(mirrored)));
}

}  // namespace ringway::ring
