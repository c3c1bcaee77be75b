// Finding the first of a listener's routes that matches a request, in time that hardly grows with their number.
#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "config/config.h"
#include "http/message.h"

namespace ringway::route {

class Router {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;
  // Servers could read the path as belonging to different routes.
  static constexpr uint32_t kAmbiguous = UINT32_MAX - 1;

  explicit Router(std::span<const config::Route> routes);

  // The route's index, or one of the two above.
  uint32_t match(const http::Request& request) const;
  // The same for a host in lower case and a path in its normal form, which is empty for TCP.
  uint32_t match(std::string_view host, std::string_view path) const;

 private:
  // The routes of one host pattern.
  class Prefixes {
   public:
    void add(const std::string& prefix, uint32_t route) { entries_.push_back({prefix, route}); }
    void index();
    uint32_t match(std::string_view path) const;

   private:
    struct Entry {
      std::string prefix;
      uint32_t route;           // the first of those whose prefix begins this one
      uint32_t parent = kNone;  // the entry with the longest such prefix
    };
    std::vector<Entry> entries_;  // sorted
  };

  struct Hash {
    using is_transparent = void;
    size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
  };

  // A wildcard is filed without its "*", so it starts with a dot.
  std::unordered_map<std::string, Prefixes, Hash, std::equal_to<>> by_host_;
  Prefixes any_host_;
  bool has_wildcards_ = false;
  bool has_prefixes_ = false;
};

}  // namespace ringway::route
