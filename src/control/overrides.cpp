// Keeping, dropping, saving and loading the states set by command.
#include "control/overrides.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdio>
#include <system_error>

#include "base/log.h"
#include "config/file.h"
#include "config/labels.h"
#include "control/by_name.h"
#include "control/json.h"

namespace ringway::control {
namespace {

using enum base::LogLevel;

constexpr size_t kMaxFileBytes = 64 << 20;
// A server may leave DNS while it is worked on, and must not come back in service. Much later, its address is likely
// to be another server's.
constexpr base::Duration kLongestAbsence = std::chrono::hours(1);

std::string source_of(const config::Pool& pool, const config::Backend& backend) {
  return backend.source == 0 ? "" : pool.discovery[backend.source - 1].to_string();
}

// Kept, it would only hide a later edit of the file.
bool is_needless(config::State state, const config::Backend& backend) {
  return state == config::State::active && backend.state == config::State::active;
}

// Whether it is still of use. `backend` is null if the pool does not have it.
bool renew(Override& entry, const config::Pool& pool, const config::Backend* backend, base::Time now) {
  if (entry.missing_since && now - *entry.missing_since > kLongestAbsence) return false;
  if (backend != nullptr) {
    entry = {entry.state, source_of(pool, *backend)};
    return !is_needless(entry.state, *backend);
  }
  entry.missing_since = entry.missing_since.value_or(now);
  return std::ranges::count(pool.discovery, entry.source, &config::Discovery::to_string) != 0;
}

void follow_pool(PoolOverrides& entries, const config::Pool& pool, base::Time now) {
  const ByName backends(pool.backends, &config::Backend::name);
  for (auto entry = entries.begin(); entry != entries.end();) {
    entry = renew(entry->second, pool, backends.find(entry->first), now) ? std::next(entry) : entries.erase(entry);
  }
}

}  // namespace

config::Pool with_states(config::Pool pool, const PoolOverrides& overrides) {
  for (config::Backend& backend : pool.backends) {
    if (const auto found = overrides.find(backend.name); found != overrides.end()) backend.state = found->second.state;
  }
  return pool;
}

Overrides::Overrides(std::string file) : file_(std::move(file)) {
  if (::access(file_.c_str(), F_OK) != 0) return;
  try {
    load();
    base::log(info, "taking over the states that were set by command");
  } catch (const std::exception& failure) {
    pools_.clear();
    base::log(warning, "ignoring the states set by command in {}: {}", file_, failure.what());
  }
}

const PoolOverrides& Overrides::of(const std::string& pool) const {
  static const PoolOverrides kNone;
  const auto found = pools_.find(pool);
  return found == pools_.end() ? kNone : found->second;
}

void Overrides::set(const config::Pool& pool, const config::Backend& backend, config::State state) {
  ByPool next = pools_;
  next[pool.name][backend.name] = {state, source_of(pool, backend)};
  if (is_needless(state, backend)) next[pool.name].erase(backend.name);
  save(next);
  pools_ = std::move(next);
}

void Overrides::follow(const Blueprint& next, base::Time now) {
  const ByName pools(next.pools, &PoolBlueprint::name);
  bool dropped = false;
  for (auto& [name, entries] : pools_) {
    const size_t before = entries.size();
    const PoolBlueprint* pool = pools.find(name);
    pool != nullptr ? follow_pool(entries, *pool->config, now) : entries.clear();
    dropped |= entries.size() != before;
  }
  std::erase_if(pools_, [](const auto& pool) { return pool.second.empty(); });
  try {
    if (dropped) save(pools_);
  } catch (const std::system_error& failure) {
    base::log(warning, "{}", failure.what());
  }
}

void Overrides::remove_file() const { ::unlink(file_.c_str()); }

void Overrides::load() {
  const config::FileContents contents = config::read_file(file_, kMaxFileBytes);
  if (!contents.error.empty()) throw std::runtime_error(contents.error);
  const Json json = Json::parse(contents.bytes);
  for (const Json& entry : json.at("states").get_ref<const Json::array_t&>()) {
    const std::optional<config::State> state = config::state_named(entry.at("state").get<std::string>());
    if (!state) throw std::runtime_error("it has an unknown state");
    pools_[entry.at("pool")][entry.at("backend")] = {*state, entry.at("source")};
  }
}

// Not synced: it has to outlast the process, not the machine.
void Overrides::save(const ByPool& pools) const {
  Json states = Json::array();
  for (const auto& [pool, entries] : pools) {
    for (const auto& [name, entry] : entries) {
      states.push_back({{"pool", pool}, {"backend", name}, {"state", label_of(entry.state)}, {"source", entry.source}});
    }
  }
  const std::string text = line_of({{"states", std::move(states)}});
  const std::string draft = file_ + ".new";
  const io::Fd fd(::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (fd) errno = ENOSPC;  // which a short write does not set
  if (fd && ::write(fd.get(), text.data(), text.size()) == std::ssize(text) &&
      std::rename(draft.c_str(), file_.c_str()) == 0) {
    return;
  }
  const int error = errno;
  ::unlink(draft.c_str());
  throw std::system_error(error, std::generic_category(), "cannot save the states set by command in " + file_);
}

}  // namespace ringway::control
