// The file of requests that a load sends, in which a NUL ends each.
#pragma once

#include <fstream>
#include <string>
#include <vector>

#include "sockets.h"

namespace ringway::bench {

inline std::vector<std::string> read_requests(const char* path) {
  std::vector<std::string> requests;
  std::ifstream file(path);
  for (std::string request; std::getline(file, request, '\0');) requests.push_back(request);
  if (requests.empty()) fail("no requests to send");
  return requests;
}

}  // namespace ringway::bench
