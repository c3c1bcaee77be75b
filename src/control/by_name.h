// Finding the counterpart of a listener, pool or backend across a reload.
#pragma once

#include <functional>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace ringway::control {

// The list and its names must outlive the index.
template <class Item>
class ByName {
 public:
  template <class NameOf>
  ByName(const std::vector<Item>& items, NameOf name_of) {
    for (const Item& item : items) items_.emplace(std::invoke(name_of, item), &item);
  }

  // Null if there is none.
  const Item* find(std::string_view name) const {
    const auto found = items_.find(name);
    return found == items_.end() ? nullptr : found->second;
  }

 private:
  std::unordered_map<std::string_view, const Item*> items_;
};

}  // namespace ringway::control
