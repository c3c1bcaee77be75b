// Building and loading the tests' files.
#include "support.h"

namespace ringway::config {
namespace {

constexpr std::string_view kFile = "/etc/rw/r.yaml";

std::string file(const std::string& listener, const std::string& pool) {
  return "listeners:\n  web: {pool: app, " + listener + "}\npools:\n  app:\n    {" + pool + "}\n";
}

}  // namespace

Config loaded(const std::string& text) {
  const Loaded result = load_text(text, kFile);
  if (!result.config) throw std::runtime_error(result.problems.at(0));
  return *result.config;
}

Lines problems(const std::string& text) {
  Loaded result = load_text(text, kFile);
  EXPECT_EQ(result.config.has_value(), result.problems.empty());
  for (std::string& problem : result.problems) {
    EXPECT_TRUE(problem.starts_with(kFile));
    problem.erase(0, kFile.size() + 1);
  }
  return result.problems;
}

testing::AssertionResult refused(const std::string& text, const std::string& part) {
  const Lines found = problems(text);
  if (found.size() == 1 && found[0].find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << text.substr(0, 400) << "\ngave " << testing::PrintToString(found);
}

std::string with_top(const std::string& lines) { return lines + "\n" + with_pool(""); }
std::string with_listener(const std::string& keys) { return file("listen: 80, " + keys, "backends: [a:1]"); }
std::string with_pool(const std::string& keys) { return with_backends("a:1", keys); }
std::string with_listen(const std::string& address) { return file("listen: " + address, "backends: [a:1]"); }

std::string with_backends(const std::string& items, const std::string& pool_keys) {
  return file("listen: 80", "backends: [" + items + "], " + pool_keys);
}

Pool pool_with(const std::string& keys) { return loaded(with_pool(keys)).pools[0]; }

std::string numbered(const std::string& before, const std::string& after, size_t count) {
  std::string result;
  for (size_t i = 0; i < count; ++i) result.append(before).append(std::to_string(i)).append(after);
  return result;
}

std::string repeat(const std::string& text, size_t times) {
  std::string result;
  for (size_t i = 0; i < times; ++i) result += text;
  return result;
}

}  // namespace ringway::config
