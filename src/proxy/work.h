// A request, tunnel or flow, as its backend knows it.
#pragma once

#include <boost/intrusive/list.hpp>
#include <cstdint>

namespace ringway::proxy {

using AutoUnlink = boost::intrusive::link_mode<boost::intrusive::auto_unlink>;

class Work : public boost::intrusive::list_base_hook<AutoUnlink> {
 public:
  enum class PlacedBy : uint8_t { key, spill, retry, pin, chance };

  // Ends it for the proxy's own reasons. It must leave its backend before it returns.
  virtual void cut() = 0;

  uint64_t hash = 0;
  PlacedBy placed_by = PlacedBy::key;
  bool misplaced = false;  // a tunnel whose key belongs to another backend now

 protected:
  ~Work() = default;
};

using WorkList = boost::intrusive::list<Work, boost::intrusive::constant_time_size<false>>;

}  // namespace ringway::proxy
