// Explicit tokens, with the key's token as Cassandra's Murmur3Partitioner has it. A signed circle read as unsigned is
// the same circle, turned by half.
#include <bit>

#include "ring/on_circle.h"
#include "ring/schemes.h"

namespace ringway::ring {
namespace {

constexpr size_t kWordBytes = 8;
constexpr uint64_t kFirstFactor = 0x87C37B91114253D5;
constexpr uint64_t kSecondFactor = 0x4CF5AD432745937F;

// Little-endian, of the first eight bytes at most.
template <class Byte>
uint64_t take_word(std::string_view& bytes) {
  const size_t size = std::min(bytes.size(), kWordBytes);
  uint64_t word = 0;
  for (size_t i = 0; i < size; ++i) word ^= static_cast<uint64_t>(static_cast<Byte>(bytes[i])) << (8 * i);
  bytes.remove_prefix(size);
  return word;
}

uint64_t scramble_first(uint64_t word) { return std::rotl(word * kFirstFactor, 31) * kSecondFactor; }
uint64_t scramble_second(uint64_t word) { return std::rotl(word * kSecondFactor, 33) * kFirstFactor; }

uint64_t finish(uint64_t half) {
  half = (half ^ (half >> 33)) * 0xFF51AFD7ED558CCD;
  half = (half ^ (half >> 33)) * 0xC4CEB9FE1A85EC53;
  return half ^ (half >> 33);
}

}  // namespace

// MurmurHash3 x64-128, but for the last bytes, which Cassandra reads as signed. No library has that.
uint64_t hash_cassandra(std::string_view key) {
  const uint64_t size = key.size();
  uint64_t first = 0;
  uint64_t second = 0;
  while (key.size() >= 2 * kWordBytes) {
    first = (std::rotl(first ^ scramble_first(take_word<uint8_t>(key)), 27) + second) * 5 + 0x52DCE729;
    second = (std::rotl(second ^ scramble_second(take_word<uint8_t>(key)), 31) + first) * 5 + 0x38495AB5;
  }
  first ^= scramble_first(take_word<int8_t>(key)) ^ size;
  second ^= scramble_second(take_word<int8_t>(key)) ^ size;
  first += second;
  const uint64_t token = finish(first) + finish(first + second);
  // The least token is kept for no key.
  return token == uint64_t{1} << 63 ? token - 1 : token;
}

Counts count_tokens(const Scheme& /*scheme*/, Nodes nodes) {
  return count_each(nodes, [](const Node& node) { return node.tokens.size(); });
}

Built build_tokens(const Scheme& /*scheme*/, Nodes nodes) {
  Positions<uint64_t> positions;
  for (const Node& node : nodes) positions.emplace_back(node.tokens.begin(), node.tokens.end());
  return place_on_circle(Algorithm::tokens, std::move(positions));
}

}  // namespace ringway::ring
