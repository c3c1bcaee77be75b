// Asking the picker about each key, and writing its answers as JSON.
#include "control/explain.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "route/hot_keys.h"
#include "route/picker.h"

namespace ringway::control {
namespace {

using ring::Index;
using ring::kNobody;

class Explainer {
 public:
  Explainer(const route::Pool& pool, size_t successors, bool as_text)
      : pool_(pool),
        backends_(*pool.backends),
        successors_(std::min({successors, kMaxSuccessors, std::max<size_t>(backends_.size(), 1) - 1})),
        as_text_(as_text),
        sensitive_(std::ranges::any_of(pool.config->key, route::is_sensitive)),
        last_tried_by_(backends_.size()) {}

  const Explanation& explain(std::string_view text) {
    result_.successors.clear();
    result_ = {.key = text, .successors = std::move(result_.successors)};
    const route::Key key = route::typed_key(*pool_.config, text, as_text_, storage_);
    if (key.kind == route::Key::Kind::found) {
      place(route::hash_of(key, *pool_.whole));
      if (sensitive_ && key.source == nullptr) result_.digest = route::digest_of(key.bytes);
    } else {
      result_.reason = kRandomReason;
    }
    return result_;
  }

 private:
  void place(uint64_t hash) {
    const route::Pick pick = route::pick(pool_, hash);
    if (pick.backend != pick.owner && pick.owner != kNobody) {
      result_.configured_owner = backends_[pick.owner].name;
      result_.reason = route::kRemapLabels[static_cast<size_t>(pick.reason)];
    }
    if (pick.backend == kNobody) return;
    result_.owner = backends_[pick.backend].name;

    ++turn_;
    const auto tried = [&](const route::Backend& backend) {
      return last_tried_by_[&backend - backends_.data()] == turn_;
    };
    for (Index last = pick.backend; result_.successors.size() < successors_;) {
      last_tried_by_[last] = turn_;
      last = route::pick_again(pool_, hash, tried);
      if (last == kNobody) break;
      result_.successors.emplace_back(backends_[last].name);
    }
  }

  const route::Pool& pool_;
  const std::vector<route::Backend>& backends_;
  size_t successors_;
  bool as_text_;
  bool sensitive_;
  size_t turn_ = 0;                    // each key has its own,
  std::vector<size_t> last_tried_by_;  // so that this never needs clearing
  std::string storage_;
  Explanation result_;
};

// The library's writer takes longer to set up than a key takes to place, so it gets only what needs escaping.
void append_string(std::string_view text, std::string& out) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; })) {
    out += '"';
    out += text;
    out += '"';
  } else {
    out += nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
}

void append_member(std::string_view opening, std::string_view text, std::string& out) {
  if (text.empty()) return;
  out += opening;
  append_string(text, out);
}

}  // namespace

void explain_keys(const route::Pool& pool, std::span<const std::string_view> keys, size_t successors, bool as_text,
                  ExplanationSink sink) {
  Explainer explainer(pool, successors, as_text);
  for (const std::string_view key : keys) sink(explainer.explain(key));
}

void append_json(const Explanation& explanation, std::string& out) {
  out += R"({"key":)";
  append_string(explanation.key, out);
  if (explanation.owner.empty()) out += R"(,"owner":null)";
  append_member(R"(,"owner":)", explanation.owner, out);
  out += R"(,"successors":[)";
  for (const std::string_view successor : explanation.successors) {
    if (out.back() != '[') out += ',';
    append_string(successor, out);
  }
  out += ']';
  append_member(R"(,"configured_owner":)", explanation.configured_owner, out);
  append_member(R"(,"reason":)", explanation.reason, out);
  append_member(R"(,"digest":)", explanation.digest, out);
  out += '}';
}

std::string explain_to_json(const route::Pool& pool, const std::vector<std::string>& keys, size_t successors,
                            bool as_text) {
  std::string out = "[";
  explain_keys(pool, std::vector<std::string_view>(keys.begin(), keys.end()), successors, as_text,
               [&](const Explanation& explanation) {
                 if (out.size() > 1) out += ',';
                 append_json(explanation, out);
               });
  return out + "]\n";
}

}  // namespace ringway::control
