// Where keys go and why, as the picker says.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "route/snapshot.h"

namespace ringway::control {

constexpr size_t kDefaultSuccessors = 8;
constexpr size_t kMaxSuccessors = 100;

// The reason for a key that is empty, or whose pool keys at random.
constexpr std::string_view kRandomReason = "random";

// What does not apply is empty.
struct Explanation {
  std::string_view key;
  std::string_view owner;  // where it goes now
  std::vector<std::string_view> successors;
  std::string_view configured_owner;
  std::string_view reason;
  std::string digest;
};

// The explanation lasts only for the call.
using ExplanationSink = base::FunctionRef<void(const Explanation&)>;

// Gives kMaxSuccessors at most. With `as_text`, no key is read as an address or a host name.
void explain_keys(const route::Pool& pool, std::span<const std::string_view> keys, size_t successors, bool as_text,
                  ExplanationSink sink);

// One element of the array that `ringway explain --json` prints.
void append_json(const Explanation& explanation, std::string& out);
// The whole array.
std::string explain_to_json(const route::Pool& pool, const std::vector<std::string>& keys, size_t successors,
                            bool as_text);

}  // namespace ringway::control
