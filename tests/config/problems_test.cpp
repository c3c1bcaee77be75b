// Every problem is told once, in its place, and the rules between sections hold.
#include "base/nearest.h"
#include "support.h"

namespace ringway::config {
namespace {

std::string listening_on(const std::string& first, const std::string& second) {
  return "listeners: {a: {listen: '" + first + "', pool: p}, b: {listen: '" + second + "', pool: p}}\n" +
         "pools: {p: {backends: x:1}}\n";
}

std::string tcp_to(const std::string& listen, const std::string& backend, const std::string& key = "client_ip") {
  return "listeners: {a: {listen: '" + listen + "', protocol: tcp, pool: p}}\n" + "pools: {p: {key: " + key +
         ", backends: ['" + backend + "']}}\n";
}

TEST(Problems, AreAllReportedInFileOrder) {
  EXPECT_EQ(problems(R"(listeners:
  wéb: {listen: "0.0.0.0:8080", pool: ap}
pools:
  app:
    health: {interval: 5}
    backend: [a:1]
  other:
    backends:
      -
      - a:1
watch: true
watch: false
)"),
            (Lines{R"(2:39: pool: there is no pool "ap"; did you mean "app"?)",
                   "5:24: interval: 5 needs a unit, as in 5s or 5ms",
                   R"(6:5: unknown key "backend"; did you mean "backends"?)",
                   "9:7: backends: expected HOST:PORT or unix:PATH, not an empty value",
                   R"(12:1: duplicate key "watch"; it is already on line 11)"}));
}

TEST(Problems, UnknownKeys) {
  EXPECT_TRUE(refused(with_pool("colour: {of: sky}"), "unknown key \"colour\""));
  EXPECT_TRUE(refused(with_pool("keepalive: {size: 1}"), "unknown key \"size\"; expected idle or max"));
  EXPECT_TRUE(refused(with_pool("health_check: {}"), "did you mean \"health\"?"));
  EXPECT_TRUE(refused(with_pool("strict:true"), "put a space after the colon"));
  EXPECT_TRUE(refused(with_pool("x-note: 1"), "unknown key"));
  EXPECT_TRUE(refused(with_top("Workers: 1"), "did you mean \"workers\"?"));
  EXPECT_TRUE(refused(with_top("defaults: &d {}"), "must start with \"x-\""));
}

TEST(Problems, OneSlipIsOneProblem) {
  const std::string listeners = "listeners: {w: {listen: 80, pool: p}}\n";
  const std::string pools = "pools: {p: {backends: a:1}}\n";
  EXPECT_TRUE(refused(listeners, "\"pools\" is missing"));
  EXPECT_TRUE(refused(pools, "\"listeners\" is missing"));
  EXPECT_TRUE(refused(pools + "listeners:", "at least one listener"));
  EXPECT_TRUE(refused(pools + "listeners: [{listen: 80}]", "each listener's name"));
  EXPECT_TRUE(refused(pools + "listeners: {w: 80}", "expected a mapping"));
  EXPECT_TRUE(refused(listeners + "pool: {p: {backends: a:1}}", "did you mean \"pools\"?"));
  EXPECT_TRUE(refused(listeners + "pools: {p: }", "\"backends\" is missing"));
  EXPECT_TRUE(refused("just words", "expected a mapping"));
  EXPECT_TRUE(refused(tcp_to("80", "a:1", "[path, clientip]"), "did you mean \"client_ip\"?"));
  EXPECT_TRUE(refused(with_backends("{nmae: x, address: a:1}, {name: y, address: a:1}"), "did you mean \"name\"?"));
  EXPECT_TRUE(refused(listeners + "pools: {p: &p {backends: a:1, strict: 2}, q: *p, r: {<<: *p}}", "true or false"));
}

TEST(Problems, ListenersMayOverlapButNotCoincide) {
  EXPECT_EQ(problems(listening_on("0.0.0.0:80", "[::]:80")), Lines{});
  EXPECT_EQ(problems(listening_on("0.0.0.0:80", "127.0.0.1:80")), Lines{});
  EXPECT_TRUE(refused(listening_on("0.0.0.0:80", ":80"), "listeners \"a\" and \"b\" both use 0.0.0.0:80"));
  EXPECT_TRUE(refused(listening_on("unix:s", "unix:/etc/rw/s"), "both use"));
}

TEST(Problems, NothingOverlapsTheAdminPort) {
  for (const char* address : {"127.0.0.1:9901", "9901", "[::]:9901"}) {
    EXPECT_TRUE(refused(listening_on("80", address), "overlaps the admin port"));
    EXPECT_EQ(problems(listening_on("80", address) + "admin: {listen: off}"), Lines{});
  }
  EXPECT_EQ(problems(listening_on("[::1]:9901", "10.0.0.1:9901")), Lines{});
  EXPECT_TRUE(refused(listening_on("[::1]:81", "10.0.0.1:81") + "admin: {listen: 81}", "10.0.0.1:81 overlaps"));
}

TEST(Problems, TcpNeedsAKeyThatItCanSupply) {
  EXPECT_TRUE(refused(tcp_to("80", "a:1", "cookie:sid"), "add client_ip or random"));
  EXPECT_TRUE(refused(tcp_to("80", "a:1", "client_ip+path"), "add client_ip or random"));
  EXPECT_EQ(problems(tcp_to("80", "a:1", "[cookie:sid, client_ip]")), Lines{});
  EXPECT_EQ(problems(tcp_to("80", "a:1", "random")), Lines{});
}

TEST(Problems, TcpLoops) {
  EXPECT_TRUE(refused(tcp_to("10.0.0.1:80", "10.0.0.1:80"), "would loop"));
  EXPECT_TRUE(refused(tcp_to("unix:/s", "unix:/s"), "would loop"));
  EXPECT_TRUE(refused(tcp_to("80", "localhost:80"), "would loop"));
  EXPECT_TRUE(refused(tcp_to("[::]:80", "127.0.0.2:80"), "would loop"));
  EXPECT_EQ(problems(tcp_to("80", "10.0.0.1:80")), Lines{});
  EXPECT_EQ(problems(tcp_to("80", "[::1]:80")), Lines{});
  EXPECT_EQ(problems(tcp_to("[::]:80", "db:80")), Lines{});
  EXPECT_EQ(problems(with_backends("127.0.0.1:80")), Lines{});
}

TEST(Nearest, SuggestsOnlyWhatIsClose) {
  const std::vector<std::string_view> names{"address", "timeout", "timeouts", "key", "b"};
  EXPECT_EQ(base::nearest("adress", names), "address");
  EXPECT_EQ(base::nearest("addr", names), "address");
  EXPECT_EQ(base::nearest("KYE", names), "key");
  EXPECT_EQ(base::nearest("timeoutss", names), "timeouts");
  for (const char* typed : {"weight", "a", ""}) EXPECT_EQ(base::nearest(typed, names), std::nullopt) << typed;
}

}  // namespace
}  // namespace ringway::config
