// A pool's heaviest keys, from a sample of its traffic, in a table of fixed size that all workers share.
#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "base/clock.h"
#include "route/key.h"

namespace ringway::route {

// The Space-Saving sketch: a new key takes the place, and the count, of the lightest. Counts halve every minute.
class HotKeys {
 public:
  static constexpr size_t kSize = 128;

  struct Entry {
    uint64_t hash = 0;
    double count = 0;      // at most this much of the traffic was the key's
    double inherited = 0;  // and at least `count` less this
    config::KeySource source;
    std::string key;  // its digest if the source is sensitive; otherwise as text, cut at 200 bytes
  };
  struct Report {
    double total = 0;
    std::vector<Entry> entries;  // the heaviest first, by what is certain
  };

  // The sample stands for `weight` requests. It is skipped if another thread has the table.
  void add(uint64_t hash, const Key& key, double weight, base::Time now);
  Report report(base::Time now);
  void forget();

 private:
  void decay(base::Time now);

  std::mutex mutex_;
  Report table_;
  base::Time decayed_at_;
};

// Decides which of one worker's requests are sampled: all of them while traffic is light, and ever fewer within a
// second.
class Sampler {
 public:
  // 0 to skip this request, or else how many it stands for.
  template <class Random>
  unsigned next(base::Time now, Random& random) {
    if (skips_ > 0) {
      --skips_;
      return 0;
    }
    if (now - second_began_ >= std::chrono::seconds(1)) {
      second_began_ = now;
      samples_ = 0;
    }
    // The gap is random, so that traffic with a period cannot hide a key.
    const unsigned weight = weight_;
    weight_ = 1 + ++samples_ / 32;
    skips_ = static_cast<unsigned>(random() % (2 * weight_ - 1));
    return weight;
  }

 private:
  base::Time second_began_;
  unsigned samples_ = 0;
  unsigned skips_ = 0;
  unsigned weight_ = 1;
};

// Whether a key from this source may be a credential.
bool is_sensitive(const config::KeySource& source);
// 16 hexadecimal digits, the same for the same bytes from any source.
std::string digest_of(std::string_view key);

}  // namespace ringway::route
