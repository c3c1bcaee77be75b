#include "route/router.h"

#include <gtest/gtest.h>

#include <random>

#include "http/uri.h"

namespace ringway::route {
namespace {

uint32_t first_match(const std::vector<config::Route>& routes, std::string_view host, std::string_view path) {
  for (uint32_t i = 0; i < routes.size(); ++i) {
    const std::string& pattern = routes[i].host;
    const bool fits = pattern.empty() || pattern == host || (pattern[0] == '*' && host.ends_with(pattern.substr(1)));
    if (fits && path.starts_with(routes[i].path_prefix)) return i;
  }
  return Router::kNone;
}

TEST(Router, AgreesWithTryingEachRouteInTurn) {
  std::mt19937 random(1);
  const auto words = [&](const char* separator) {
    std::string text(1, "ab"[random() % 2]);
    while (random() % 3 != 0) text.append(random() % 2 == 0 ? separator : "").append(1, "ab"[random() % 2]);
    return text;
  };
  for (int round = 0; round < 300; ++round) {
    std::vector<config::Route> routes(1 + random() % 40);
    for (config::Route& route : routes) {
      if (random() % 4 != 0) route.host = (random() % 2 == 0 ? "*." : "") + words(".");
      if (route.host.empty() || random() % 4 != 0) route.path_prefix = "/" + words("/");
    }
    const Router router(routes);
    for (int probe = 0; probe < 100; ++probe) {
      const std::string host = words(".");
      const std::string path = "/" + words("/");
      http::Request request;
      request.authority = host;
      request.target = path;
      ASSERT_EQ(router.match(request), first_match(routes, host, path)) << host << path;
    }
  }
}

TEST(NormalPath, HasAStandardAndALooseReading) {
  const std::vector<std::array<std::string_view, 3>> cases{
      {"/a/./b/../c", "/a/c", "/a/c"},  {"/a/%2e%2E/b", "/b", "/b"}, {"/../..", "/", "/"},
      {"/a/b/..", "/a/", "/a/"},        {"/a//../b", "/a/b", "/b"},  {"/a/..%2fb", "/a/..%2Fb", "/b"},
      {"/a/..;x/b", "/a/..;x/b", "/b"}, {"/a\\b", "/a%5Cb", "/a/b"}, {"/%61%/%252e/", "/a%25/%252e/", "/a%25/%252e/"},
  };
  for (const auto& [path, standard, loose] : cases) {
    std::string normal;
    http::normal_path(path, http::Reading::standard, normal);
    EXPECT_EQ(normal, standard);
    http::normal_path(path, http::Reading::loose, normal);
    EXPECT_EQ(normal, loose);
    EXPECT_FALSE(http::is_plain_path(path));
  }
}

}  // namespace
}  // namespace ringway::route
