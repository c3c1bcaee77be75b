// Gathering keys, placing them by the file, and printing the answers as they come.
#include "cli/explain.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <deque>
#include <future>
#include <optional>
#include <stdexcept>
#include <thread>
#include <utility>

#include "base/nearest.h"
#include "base/text.h"
#include "cli/explain_live.h"
#include "cli/key_file.h"
#include "cli/output.h"
#include "config/load.h"
#include "control/plan.h"

namespace ringway::cli {
namespace {

using control::Explanation;

constexpr std::string_view kSeparator = ",\n";

// "u1 -> b (a is down), then c, d"
void append_text(const Explanation& explanation, std::string& line) {
  line += explanation.key;
  line += " -> ";
  if (explanation.reason == control::kRandomReason) {
    line += "any backend, at random";
    return;
  }
  line += explanation.owner.empty() ? "nowhere" : explanation.owner;
  if (explanation.reason == "reshuffle") {
    line += fmt::format(" (moved from {} while another backend is out)", explanation.configured_owner);
  } else if (!explanation.reason.empty()) {
    const char* cause = explanation.reason == "drain"  ? "draining or disabled"
                        : explanation.reason == "ramp" ? "in its slow start"
                                                       : "down";
    line += fmt::format(" ({} is {})", explanation.configured_owner, cause);
  }
  std::string_view separator = ", then ";
  for (const std::string_view successor : explanation.successors) {
    line += std::exchange(separator, ", ");
    line += successor;
  }
  if (!explanation.digest.empty()) line.append("; digest ").append(explanation.digest);
}

// In JSON each answer comes after a separator.
void append(const Explanation& explanation, bool json, std::string& out) {
  if (json) return control::append_json(explanation, out += kSeparator);
  const size_t start = out.size();
  append_text(explanation, out);
  const std::string_view line = std::string_view(out).substr(start);
  if (!std::ranges::all_of(line, [](char c) { return c >= ' ' && c <= '~'; })) {
    out.replace(start, line.size(), base::printable(line));
  }
  out += '\n';
}

// Prints what `append` made.
class Printer {
 public:
  explicit Printer(bool json) : json_(json) {}

  void print(std::string_view answers) {
    if (json_ && std::exchange(first_, false)) {
      std::fputc('[', stdout);
      answers.remove_prefix(kSeparator.size());
    }
    std::fwrite(answers.data(), 1, answers.size(), stdout);
  }

  void finish() const {
    if (json_) std::fputs(first_ ? "[]\n" : "]\n", stdout);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw std::runtime_error("cannot write the output");
  }

 private:
  bool json_;
  bool first_ = true;
};

// A batch on each core at a time, printed in order.
void explain_offline(const ExplainOptions& options, const route::Pool& pool, std::span<const std::string_view> keys,
                     Printer& printer) {
  constexpr size_t kBatchKeys = 16'384;
  const auto answer = [&](std::span<const std::string_view> batch) {
    std::string out;
    control::explain_keys(pool, batch, options.successors, options.text,
                          [&](const Explanation& explanation) { append(explanation, options.json, out); });
    return out;
  };
  const size_t ahead = std::min(std::thread::hardware_concurrency(), 16U);
  std::deque<std::future<std::string>> pending;
  while (!keys.empty() || !pending.empty()) {
    while (!keys.empty() && pending.size() <= ahead) {
      const size_t count = std::min(keys.size(), kBatchKeys);
      pending.push_back(std::async(std::launch::async, answer, keys.first(count)));
      keys = keys.subspan(count);
    }
    printer.print(pending.front().get());
    pending.pop_front();
  }
}

template <class Item>
std::vector<std::string_view> names_of(const std::vector<Item>& items) {
  std::vector<std::string_view> names(items.size());
  std::ranges::transform(items, names.begin(), &Item::name);
  return names;
}

std::shared_ptr<const route::Pool> compile_chosen(const config::Config& config, const ExplainOptions& options) {
  const config::Pool& pool =
      *std::ranges::find(config.pools, choose_pool(options.pool, names_of(config.pools)), &config::Pool::name);
  if (!pool.discovery.empty()) {
    throw std::runtime_error(
        fmt::format("pool {} takes backends from DNS ({}), so the file cannot tell where keys go; ask with --live",
                    pool.name, pool.discovery.front().to_string()));
  }
  const std::vector<std::string_view> names = names_of(pool.backends);
  std::vector<ring::Index> down;
  for (const std::string& name : options.down) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) throw std::runtime_error(base::no_such("backend", name, names));
    down.push_back(static_cast<ring::Index>(found - names.begin()));
  }
  return control::compile_offline(pool, down);
}

// Holds those from standard input in `piped`.
std::vector<std::string_view> gather_keys(const std::vector<std::string>& arguments, std::optional<KeyFile>& piped) {
  std::vector<std::string_view> keys;
  for (const std::string& argument : arguments) {
    if (argument != "-") {
      keys.emplace_back(argument);
      continue;
    }
    if (!piped) piped.emplace(argument);
    keys.insert(keys.end(), piped->keys().begin(), piped->keys().end());
  }
  return keys;
}

int print_answers(const ExplainOptions& options) {
  Printer printer(options.json);
  std::optional<KeyFile> piped;
  if (options.live) {
    const std::string pool = options.pool.empty() ? only_live_pool(options.config) : options.pool;
    std::string out;
    explain_live(options, pool, gather_keys(options.keys, piped), [&](const Explanation& explanation) {
      append(explanation, options.json, out);
      // JSON is held back, so that a failure halfway leaves the error alone on standard output.
      if (!options.json) printer.print(std::exchange(out, {}));
    });
    if (!out.empty()) printer.print(out);
  } else {
    const config::Loaded loaded = config::load_file(options.config, config::NamedFiles::skip);
    if (!loaded.config) return report_problems(options.json, loaded.problems);
    const auto pool = compile_chosen(*loaded.config, options);
    explain_offline(options, *pool, gather_keys(options.keys, piped), printer);
  }
  printer.finish();
  return 0;
}

}  // namespace

std::string choose_pool(const std::string& wanted, const std::vector<std::string_view>& pools) {
  if (wanted.empty() && pools.size() == 1) return std::string(pools.front());
  if (wanted.empty()) {
    constexpr size_t kListed = 10;
    const std::span listed = std::span(pools).first(std::min(pools.size(), kListed));
    throw std::runtime_error(
        fmt::format("choose a pool with --pool: {}{}", fmt::join(listed, ", "), pools.size() > kListed ? ", ..." : ""));
  }
  if (std::ranges::find(pools, wanted) == pools.end()) throw std::runtime_error(base::no_such("pool", wanted, pools));
  return wanted;
}

int explain(const ExplainOptions& options) {
  return reporting_errors(options.json, [&] { return print_answers(options); });
}

}  // namespace ringway::cli
