// The names that a model's pools find their backends by, and how their answers stand to what the pools have taken.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "control/blueprint.h"
#include "control/hosts.h"

namespace ringway::control {

struct SourceStatus {
  std::string pool;
  std::string source;
  bool stale = false;
  size_t backends = 0;
};

// A blueprint given to any member is the one that it was made from, or a rediscovery of that.
class Sources {
 public:
  Sources() = default;
  // The names are looked up for as long as it lasts.
  Sources(const Blueprint& blueprint, Hosts& hosts);

  // Whether every first lookup has ended, well or not.
  bool all_tried() const;
  // Whether there is an answer that the blueprint has neither accepted nor refused.
  bool have_news_for(const Blueprint& blueprint) const;
  std::vector<Answers> latest() const;
  std::vector<SourceStatus> status(const Blueprint& blueprint) const;

 private:
  struct Source {
    size_t pool;
    size_t entry;
    std::shared_ptr<Host> host;
  };

  size_t pools_ = 0;
  std::vector<Source> sources_;
};

}  // namespace ringway::control
