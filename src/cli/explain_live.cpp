// Sending keys in batches, and reading the answers back.
#include "cli/explain_live.h"

#include <algorithm>
#include <stdexcept>

#include "cli/ask.h"
#include "config/encoding.h"
#include "control/api_paths.h"
#include "control/json.h"

namespace ringway::cli {
namespace {

// Few enough that the proxy answers at once, and that they fit a request's 1 MiB even if every byte takes six.
constexpr size_t kBatchKeys = 2000;
constexpr size_t kBatchBytes = size_t{128} * 1024;

Json take_batch(std::span<const std::string_view>& keys) {
  Json batch = Json::array();
  size_t bytes = 0;
  for (; !keys.empty() && batch.size() < kBatchKeys; keys = keys.subspan(1)) {
    bytes += keys.front().size();
    if (bytes > kBatchBytes && !batch.empty()) break;
    batch.push_back(keys.front());
  }
  return batch;
}

std::string_view text_of(const Json& object, const char* member) {
  const auto found = object.find(member);
  return found == object.end() || found->is_null() ? std::string_view() : found->get_ref<const std::string&>();
}

control::Explanation explanation_in(const Json& object) {
  control::Explanation explanation{.key = text_of(object, "key"),
                                   .owner = text_of(object, "owner"),
                                   .configured_owner = text_of(object, "configured_owner"),
                                   .reason = text_of(object, "reason"),
                                   .digest = std::string(text_of(object, "digest"))};
  for (const Json& name : object.at("successors")) {
    explanation.successors.emplace_back(name.get_ref<const std::string&>());
  }
  return explanation;
}

}  // namespace

std::string only_live_pool(const std::string& config_file) {
  const Json status = ask_status(config_file, {});
  std::vector<std::string_view> pools;
  for (const Json& pool : status.at("pools")) pools.push_back(text_of(pool, "name"));
  return choose_pool("", pools);
}

void explain_live(const ExplainOptions& options, const std::string& pool, std::span<const std::string_view> keys,
                  control::ExplanationSink sink) {
  if (!std::ranges::all_of(keys, config::is_utf8)) throw std::runtime_error("--live takes only keys that are UTF-8");
  const std::string path = control::fill_path(control::kExplainPath, {pool});
  do {
    Json request{{"keys", take_batch(keys)}, {"successors", options.successors}};
    if (options.text) request["text"] = true;
    for (const Json& object : ask(options.config, "POST", path, request)) sink(explanation_in(object));
  } while (!keys.empty());
}

}  // namespace ringway::cli
