// Putting records into their normal form.
#include "control/records.h"

#include <algorithm>

#include "base/text.h"

namespace ringway::control {
namespace {

// The target "." says that there is no service. Other odd ones must not reach a log, a label or a Host field.
bool is_unusable(const ServiceRecord& service) {
  return service.port == 0 || service.target.empty() || service.target.starts_with('.') ||
         service.target.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != std::string::npos;
}

}  // namespace

void Records::normalise() {
  std::ranges::sort(addresses, {}, [](const base::Ip& ip) { return std::pair(!ip.is_v4(), ip); });
  addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
  for (ServiceRecord& service : services) service.target = base::lower_case(service.target);
  std::erase_if(services, is_unusable);
  std::ranges::sort(services);
  services.erase(std::unique(services.begin(), services.end()), services.end());
}

}  // namespace ringway::control
