#include "route/hot_keys.h"

#include <sodium.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace ringway::route {

namespace {

using Kind = config::KeyPart::Kind;

// With a NUL at its end.
std::array<char, 17> digest_text(std::string_view key) {
  std::array<unsigned char, crypto_generichash_BYTES_MIN> hash{};
  crypto_generichash(hash.data(), hash.size(), reinterpret_cast<const unsigned char*>(key.data()), key.size(), nullptr,
                     0);
  std::array<char, 17> text{};
  sodium_bin2hex(text.data(), text.size(), hash.data(), text.size() / 2);
  return text;
}

void show_key(const config::KeySource& source, std::string_view key, std::string& out) {
  base::Ip::Text address;
  if (is_sensitive(source)) {
    out = digest_text(key).data();
  } else {
    out = is_address(source) ? base::Ip::from_bytes(key).format(address) : key.substr(0, 200);
  }
}

}  // namespace

void HotKeys::add(uint64_t hash, const Key& key, double weight, base::Time now) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;
  decay(now);
  table_.total += weight;
  std::vector<Entry>& entries = table_.entries;
  auto entry = std::ranges::find(entries, hash, &Entry::hash);
  if (entry == entries.end()) {
    entry =
        entries.size() < kSize ? entries.emplace(entries.end()) : std::ranges::min_element(entries, {}, &Entry::count);
    // Member by member, which reuses their memory.
    entry->hash = hash;
    entry->inherited = entry->count;
    entry->source = *key.source;
    show_key(*key.source, key.bytes, entry->key);
  }
  entry->count += weight;
}

void HotKeys::forget() {
  const std::lock_guard lock(mutex_);
  table_ = {};
}

HotKeys::Report HotKeys::report(base::Time now) {
  std::unique_lock lock(mutex_);
  decay(now);
  Report copy = table_;
  lock.unlock();
  std::ranges::sort(copy.entries, std::greater(), [](const Entry& entry) { return entry.count - entry.inherited; });
  return copy;
}

void HotKeys::decay(base::Time now) {
  if (now - decayed_at_ < std::chrono::seconds(1)) return;
  const double factor = std::exp2(-std::chrono::duration<double>(now - decayed_at_).count() / 60);
  decayed_at_ = now;
  table_.total *= factor;
  for (Entry& entry : table_.entries) {
    entry.count *= factor;
    entry.inherited *= factor;
  }
}

bool is_sensitive(const config::KeySource& source) {
  return std::ranges::any_of(source, [](const config::KeyPart& part) {
    return part.kind == Kind::cookie || part.kind == Kind::header || part.kind == Kind::query || part.kind == Kind::uri;
  });
}

std::string digest_of(std::string_view key) { return digest_text(key).data(); }

}  // namespace ringway::route
