// What DNS says about a name, in a form that does not depend on the order in which it was said.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/ip.h"

namespace ringway::control {

struct ServiceRecord {
  uint16_t priority = 0;
  std::string target;  // without a final dot
  uint16_t port = 0;
  uint16_t weight = 0;

  auto operator<=>(const ServiceRecord&) const = default;
};

// A name has one kind or the other.
struct Records {
  std::vector<base::Ip> addresses;
  std::vector<ServiceRecord> services;

  // Drops repeats and services that cannot be dialed, puts targets in lower case, and sorts: IPv4 first, and services
  // by priority.
  void normalise();
  bool empty() const { return addresses.empty() && services.empty(); }
  bool operator==(const Records&) const = default;
};

using SharedRecords = std::shared_ptr<const Records>;

}  // namespace ringway::control
