// Entries of `backends` beyond a plain address: states, caps, and sources in DNS.
#include "support.h"

namespace ringway::config {
namespace {

TEST(Backends, StateAndCap) {
  const Pool pool =
      loaded(with_backends("{address: a:1, state: Drain, max_active: 5}, {address: b:1, state: disabled}")).pools[0];
  EXPECT_EQ(pool.backends, (std::vector<Backend>{{"a:1", {"a", {.port = 1}}, 1, State::drain, 5},
                                                 {"b:1", {"b", {.port = 1}}, 1, State::disabled}}));
  EXPECT_TRUE(refused(with_backends("{address: a:1, state: draining}"), "did you mean \"drain\"?"));
}

TEST(Discovery, APoolMayHaveNothingElse) {
  const Pool pool = loaded(with_backends("{dns: App.internal:80}, {srv: _http._tcp.App., srv_weights: true, weight: 2, "
                                         "state: drain, max_active: 3, max_backends: 4}"))
                        .pools[0];
  EXPECT_TRUE(pool.backends.empty());
  ASSERT_EQ(pool.discovery, (std::vector<Discovery>{
                                {Discovery::Kind::dns, "app.internal", 80},
                                {Discovery::Kind::srv, "_http._tcp.app.", 0, true, 4, {"", {}, 2, State::drain, 3}}}));
  EXPECT_EQ(pool.discovery[0].to_string(), "dns:app.internal:80");
  EXPECT_EQ(pool.discovery[1].to_string(), "srv:_http._tcp.app.");
}

TEST(Discovery, MixesWithFixedBackends) {
  const Pool pool = loaded(with_backends("{dns: a:1}, a:1, {dns: a:2}, {srv: a}, dns:80")).pools[0];
  EXPECT_EQ(pool.backends.size(), 2U);
  EXPECT_EQ(pool.discovery.size(), 3U);
}

TEST(Discovery, BadEntries) {
  for (const auto& [items, cause] : Cases{
           {"{dns: a}", "add the port"},
           {"{dns: 10.0.0.1:80}", "under \"address\""},
           {"{srv: a:80}", "leave out the port"},
           {"dns:a.internal:80", "put a space after"},
           {"{dsn: a:1}", "did you mean \"dns\"?"},
           {"{svr: a, srv_weights: true}", "did you mean \"srv\"?"},
           {"{dns: a:1, srv: a}", "an entry of its own"},
           {"{dns: a:1, name: x}", "\"name\" cannot stand beside"},
           {"{srv: a, address: a:1}", "\"address\" cannot stand beside"},
           {"{dns: a:1, srv_weights: true}", "belongs to an srv entry"},
           {"{address: a:1, max_backends: 1}", "belongs to a dns or srv entry"},
           {"{srv: a, max_backends: 10001}", "1 to 10000"},
           {"{dns: a:1}, {dns: A.:1, weight: 2}", "duplicate source \"dns:a:1\"; it is already on line 5"},
           {numbered("{srv: a", "},", 65), "may have 64 dns and srv entries"},
       }) {
    EXPECT_TRUE(refused(with_backends(items), cause));
  }
  EXPECT_EQ(problems(with_backends(numbered("{srv: a", "},", 64))), Lines{});
  EXPECT_TRUE(refused(with_backends("{srv: a, weight: 1000}", "ring: {vnodes: 20000}"), "16 million is the limit"));
}

}  // namespace
}  // namespace ringway::config
