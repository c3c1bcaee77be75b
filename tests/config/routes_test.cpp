// Routes and header edits: their stored forms, and those that are refused.
#include <algorithm>
#include <random>

#include "support.h"

namespace ringway::config {
namespace {

std::string with_route(const std::string& keys) { return with_listener("routes: [{pool: app, " + keys + "}]"); }
Route route_with(const std::string& keys) { return loaded(with_route(keys)).listeners[0].routes.at(0); }

// The first route is on line 6.
std::string with_routes(const Lines& routes) {
  std::string text = "pools: {app: {backends: a:1}}\nlisteners:\n  web:\n    listen: 80\n    routes:\n";
  for (const std::string& keys : routes) text += "      - {pool: app, " + keys + "}\n";
  return text;
}

TEST(Routes, KeepTheirOrderAndMakeThePoolOptional) {
  const Listener listener = loaded(with_routes({"host: b, path_prefix: /x", "host: a"})).listeners[0];
  EXPECT_EQ(listener.pool, "");
  EXPECT_EQ(listener.routes, (std::vector<Route>{{"b", "/x", "app"}, {"a", "", "app"}}));
  EXPECT_TRUE(refused(with_routes({}), "\"pool\" is missing"));
}

TEST(Routes, Hosts) {
  const std::string longest = repeat("a.", 126) + "b";
  for (const auto& [written, stored] : Cases{
           {"WWW.Example.COM.", "www.example.com"},
           {"'*.Example.com.'", "*.example.com"},
           {"10.0.0.1", "10.0.0.1"},
           {"'[FD00:0::1]'", "[fd00::1]"},
           {"'::1'", "[::1]"},
           {longest + ".", longest},
       }) {
    EXPECT_EQ(route_with("host: " + written).host, stored);
  }
  for (const auto& [written, cause] : Cases{
           {"a.example:8080", "leave out the port"},
           {"'[::1]:80'", "leave out the port"},
           {"https://a.example", "leave out \"https://\""},
           {"a.example/x", "leave out the path"},
           {"*.example.com", "needs quotes: write \"*.example.com\""},
           {"'*'", "leave the key out"},
           {"'a.*.com'", "at the front"},
           {".example.com", "at the front"},
           {"'*.'", "expected a host"},
           {"bücher.example", "xn--"},
           {"[a, b]", "give one name"},
           {"''", "expected a host"},
           {"a" + longest, "253 bytes"},
           {"'*." + longest + "'", "253 bytes"},
       }) {
    EXPECT_TRUE(refused(with_route("host: " + written), cause));
  }
}

TEST(Routes, Prefixes) {
  for (const auto& [written, stored] : Cases{
           {"/", "/"},
           {"/Api", "/Api"},
           {"/.well-known/", "/.well-known/"},
           {"/caf%c3%a9/%2A%3F", "/café/*?"},
           {"/100%25;v=1", "/100%25;v=1"},
           {"/" + repeat("a", 1023), "/" + repeat("a", 1023)},
       }) {
    EXPECT_EQ(route_with("path_prefix: '" + written + "'").path_prefix, stored);
  }
  for (const char* written : {"/a?b", "/a#b", "/a/../b", "/a/.", "/%2e%2E/", "//a", "/a%2fb", "/a\\b", "/a/..;/b"}) {
    EXPECT_TRUE(refused(with_route(std::string("path_prefix: '") + written + "'"), "can never match"));
  }
  EXPECT_TRUE(refused(with_route("path_prefix: api"), "starts with \"/\""));
  EXPECT_TRUE(refused(with_route("path_prefix: /api/*"), "no wildcards; \"/api/\" matches"));
  EXPECT_TRUE(refused(with_route("path_prefix: /" + repeat("a", 1024)), "1,024 bytes"));
  EXPECT_TRUE(refused(with_route(R"(path_prefix: "/a\n")"), "control characters"));
}

TEST(Routes, OneSlipIsOneProblem) {
  EXPECT_TRUE(refused(with_route(""), "needs host or path_prefix"));
  EXPECT_TRUE(refused(with_route("path: /a"), "did you mean \"path_prefix\"?"));
  EXPECT_TRUE(refused(with_routes({"host: a, path_prefx: /a", "host: a"}), "did you mean"));
  EXPECT_TRUE(refused(with_routes({"host: a:1, path_prefix: /", "host: a"}), "leave out the port"));
  EXPECT_TRUE(refused(with_listener("routes: [{host: a}]"), "\"pool\" is missing"));
  EXPECT_TRUE(refused(with_listener("routes: [{host: a, pool: ap}]"), "no pool \"ap\"; did you mean \"app\"?"));
  EXPECT_TRUE(refused(with_listener("routes: [/a]"), "expected a mapping"));
  EXPECT_TRUE(refused(with_listener("routes: {host: a, pool: app}"), "expected a list"));
}

TEST(Routes, AndEditsNeedHttp) {
  EXPECT_TRUE(refused(with_listener("protocol: tcp, routes: [{sni: a, host: a, pool: app}]"), "expected sni or pool"));
  for (const std::string keys : {"request_headers: {}", "response_headers: {}"}) {
    EXPECT_TRUE(refused(with_listener("protocol: tcp, " + keys), "no effect on a tcp listener"));
  }
}

TEST(Routes, ACoveredOneNamesTheRouteThatCoversIt) {
  EXPECT_TRUE(refused(with_routes({"host: b", "host: '*.a'", "host: X.y.a., path_prefix: /p"}),
                      "8:9: routes: this route can never match: the one on line 7 "));
  EXPECT_TRUE(refused(with_routes({"path_prefix: /%61", "path_prefix: /ab"}), "line 6"));
  EXPECT_TRUE(refused(with_routes({"path_prefix: /", "host: a"}), "line 6"));
}

TEST(Routes, CoverageAgreesWithComparingEveryPair) {
  const Lines hosts{"", "a", "b.a", "c.b.a", "ba", "*.a", "*.b.a"};
  const Lines prefixes{"/", "/a", "/a/", "/a/b", "/a/c", "/ab", "/b"};
  const auto covers = [](const Route& wide, const Route& narrow) {
    return narrow.path_prefix.starts_with(wide.path_prefix) &&
           (wide.host.empty() || wide.host == narrow.host ||
            (wide.host.starts_with('*') && narrow.host.ends_with(wide.host.substr(1))));
  };
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::vector<Route> routes;
    Lines written;
    Lines expected;
    for (int line = 6; line < 14; ++line) {
      const Route route{hosts[random() % hosts.size()], prefixes[random() % prefixes.size()]};
      if (std::ranges::any_of(routes, [&](const Route& earlier) { return covers(earlier, route); })) {
        expected.push_back(std::to_string(line));
      }
      routes.push_back(route);
      written.push_back("path_prefix: " + route.path_prefix +
                        (route.host.empty() ? "" : ", host: '" + route.host + "'"));
    }
    Lines found = problems(with_routes(written));
    for (std::string& problem : found) problem.resize(problem.find(':'));
    ASSERT_EQ(found, expected) << with_routes(written);
  }
}

TEST(Routes, AtMostTenThousand) {
  const auto file = [](size_t count) {
    return with_routes({}) + numbered("      - {pool: app, path_prefix: /", "/}\n", count);
  };
  EXPECT_EQ(loaded(file(10'000)).listeners[0].routes.size(), 10'000U);
  EXPECT_TRUE(refused(file(10'001), "10006:9: routes: a listener may have 10,000 routes"));
}

TEST(HeaderEdits, OnListenersAndRoutes) {
  const std::string keys =
      "request_headers: {set: {Host: 'a:81', X-A: ' $b c ', X-B: ''}, remove: Cookie}, "
      "response_headers: {remove: [Server, via]}";
  const HeaderEdits request{{"Cookie"}, {{"Host", "a:81"}, {"X-A", "$b c"}, {"X-B", ""}}};
  const HeaderEdits response{{"Server", "via"}, {}};
  const Listener listener = loaded(with_listener(keys)).listeners[0];
  EXPECT_EQ(listener.request_headers, request);
  EXPECT_EQ(listener.response_headers, response);
  EXPECT_EQ(route_with("host: a, " + keys), (Route{"a", "", "app", request, response}));
}

TEST(HeaderEdits, FramingCannotBeTouched) {
  for (const std::string name :
       {"content-length", "Transfer-Encoding", "CONNECTION", "Keep-Alive", "Proxy-Connection", "te", "Upgrade"}) {
    EXPECT_TRUE(refused(with_listener("request_headers: {set: {" + name + ": 1}}"), "cannot be edited"));
    EXPECT_TRUE(refused(with_listener("response_headers: {remove: " + name + "}"), "cannot be edited"));
  }
}

TEST(HeaderEdits, BadOnes) {
  for (const auto& [keys, cause] : Cases{
           {"set: {'X A': 1}", "expected a header name"},
           {"remove: ['']", "expected a header name"},
           {R"(set: {X: "a\r\nY: b"})", "control characters"},
           {R"(set: {X: "a\n"})", "line break"},
           {"set: {X: }", "expected text"},
           {"set: {X: " + repeat("a", 8193) + "}", "8 KiB"},
           {"set: [X]", "expected a mapping"},
           {"set: {X: 1, x: 2}", "duplicate header \"x\""},
           {"set: {X: 1}, remove: x", "duplicate header"},
           {"remove: [X, X]", "duplicate header"},
           {"remove: host", "Host can only be set"},
           {"set: {host: a/b}", "HOST or HOST:PORT"},
           {"set: {Y: 1}, remove: [" + numbered("X", ",", 64) + "]", "there may be 64 edits"},
       }) {
    EXPECT_TRUE(refused(with_listener("request_headers: {" + keys + "}"), cause));
  }
  EXPECT_TRUE(refused(with_listener("response_headers: {set: {Host: a}}"), "only on requests"));
  EXPECT_EQ(problems(with_listener("request_headers: {remove: [" + numbered("X", ",", 64) + "]}")), Lines{});
}

}  // namespace
}  // namespace ringway::config
