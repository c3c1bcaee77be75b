// Every key reaches its member, and every kind of value is read as documented.
#include "support.h"

namespace ringway::config {
namespace {

base::Endpoint at(std::string_view ip, uint16_t port) { return {*base::Ip::parse(ip), port}; }
Health health_with(const std::string& keys) { return pool_with("health: {" + keys + "}").health; }

TEST(Settings, SmallestFileTakesEveryDefault) {
  Config expected;
  expected.listeners = {{.name = "web", .listen = at("0.0.0.0", 80), .pool = "app"}};
  expected.pools = {
      {.name = "app", .pin = {Pin::When::never, "ringway_app"}, .backends = {{"a:1", {"a", {.port = 1}}}}}};
  EXPECT_EQ(loaded(with_pool("")), expected);
  EXPECT_EQ(loaded(with_top("workers: AUTO\nadmin:\ndns: {servers: []}\nstop: ~")), expected);
}

TEST(Settings, TopLevelKeys) {
  const Config config = loaded(with_top(R"(
workers: 3.0
watch: yes
log_level: Warning
admin: {listen: "[::1]:9000"}
dns: {servers: [10.0.0.1, 10.0.0.2:5353, "fd00::1", "[fd00::2]:54"], refresh: 1s, timeout: 3s}
reload: {grace: 0}
stop: {delay: 5s, timeout: 6s})"));
  EXPECT_EQ(config.workers, 3U);
  EXPECT_TRUE(config.watch);
  EXPECT_EQ(config.log_level, base::LogLevel::warning);
  EXPECT_EQ(config.admin.listen, at("::1", 9000));
  EXPECT_EQ(config.dns,
            (Dns{{at("10.0.0.1", 53), at("10.0.0.2", 5353), at("fd00::1", 53), at("fd00::2", 54)}, 1s, 3s}));
  EXPECT_EQ(config.reload.grace, 0s);
  EXPECT_EQ(config.stop, (Stop{5s, 6s}));
  EXPECT_FALSE(loaded(with_top("admin: {listen: off}")).admin.listen);
}

TEST(Settings, BadTopLevelValues) {
  for (const auto& [line, cause] : Cases{
           {"workers: 0", "1 to 1024"},
           {"workers: 1025", "1 to 1024"},
           {"workers: 4x", "1 to 1024"},
           {"workers: 1.5", "a whole number"},
           {"watch: true\u00a0", R"(not "true\u00a0")"},
           {"workers:", "1:1: workers: expected \"auto\" or a number, not an empty value"},
           {"watch: maybe", "true or false"},
           {"log_level: warn", "did you mean \"warning\"?"},
           {"admin: off", "expected a mapping of keys (token_file or listen)"},
           {"dns: {servers: [ns.internal]}", "IP or IP:PORT"},
       }) {
    EXPECT_TRUE(refused(with_top(line), cause));
  }
}

TEST(Settings, ListenerKeys) {
  const Listener listener = loaded(with_listener("protocol: TCP, trusted_proxies: [10.0.0.0/8, '::1', unix], "
                                                 "timeouts: {request_head: 1s, idle: 2s, stall: 3s, tunnel: 4s}, "
                                                 "limits: {head_bytes: 1.5KiB, head_fields: 010}"))
                                .listeners[0];
  EXPECT_EQ(listener.protocol, Protocol::tcp);
  EXPECT_EQ(listener.trusted_proxies,
            (TrustedProxies{{*base::Network::parse("10.0.0.0/8"), *base::Network::parse("::1")}, true}));
  EXPECT_EQ(listener.timeouts, (ClientTimeouts{1s, 2s, 3s, 4s}));
  EXPECT_EQ(listener.limits, (http::Limits{1536, 10}));
}

TEST(Settings, BadListenerValues) {
  for (const auto& [keys, cause] : Cases{
           {"protocol: sctp", "http, tcp or udp"},
           {"trusted_proxies: [10.0.0.0/33]", "a network"},
           {"limits: {head_bytes: 1023}", "from 1KiB to 1MiB"},
           {"limits: {head_bytes: 1025KiB}", "from 1KiB to 1MiB"},
           {"limits: {head_bytes: 64k}", "such as 64KiB"},
           {"limits: {head_fields: 7}", "8 to 4096"},
           {"limits: {head_fields: 4294967304}", "8 to 4096"},
       }) {
    EXPECT_TRUE(refused(with_listener(keys), cause));
  }
}

TEST(Settings, PoolKeys) {
  const Pool pool = pool_with(
      "client_prefix: {ipv4: 24, ipv6: 48}, ring: {vnodes: 100, probes: 1}, strict: true, when_all_down: try_owner, "
      "passive: {connect_errors: 0, timeouts: 5, duration: 1s}, keepalive: {idle: 5s, max: 0}, "
      "timeouts: {connect: 1s, response_head: 2s, response_body: 3s}, retry: {connects: 2, requests: 0}");
  EXPECT_EQ(pool.client_prefix, (ClientPrefix{24, 48}));
  EXPECT_EQ(pool.ring, (ring::Scheme{ring::Algorithm::ring, 100, 1}));
  EXPECT_TRUE(pool.strict);
  EXPECT_EQ(pool.when_all_down, WhenAllDown::try_owner);
  EXPECT_EQ(pool.passive, (Passive{0, 5, 1s}));
  EXPECT_EQ(pool.timeouts, (BackendTimeouts{1s, 2s, 3s}));
  EXPECT_EQ(pool.keepalive, (Keepalive{5s, 0}));
  EXPECT_EQ(pool.retry, (Retry{2, 0}));
  EXPECT_EQ(pool_with("ring: {algorithm: modulo}").ring.algorithm, ring::Algorithm::modulo);
}

TEST(Settings, ContradictionsInAPool) {
  EXPECT_TRUE(refused(with_pool("ring: {algorithm: modulo, vnodes: 5}"), "vnodes: has no effect with modulo"));
  EXPECT_TRUE(refused(with_pool("ring: {algorithm: modulo, probes: 5}"), "probes: has no effect with modulo"));
  EXPECT_TRUE(refused(with_pool("ring: {probes: 33}"), "1 to 32"));
  EXPECT_TRUE(refused(with_pool("strict: true, key: [path, random]"), "contradicts"));
}

TEST(Settings, Durations) {
  const auto file = [](const std::string& text) { return with_pool("timeouts: {connect: " + text + "}"); };
  for (const auto& [text, length] : std::vector<std::pair<std::string, Duration>>{{"500ms", 500ms},
                                                                                  {"1.5s", 1500ms},
                                                                                  {"1.1s", 1100ms},
                                                                                  {"5m", 5min},
                                                                                  {"1H", 1h},
                                                                                  {"1m30s", 90s},
                                                                                  {"2 s", 2s},
                                                                                  {"30d", 720h}}) {
    EXPECT_EQ(loaded(file(text)).pools[0].timeouts.connect, length) << text;
  }
  EXPECT_TRUE(refused(file("5"), "5 needs a unit, as in 5s or 5ms"));
  for (const char* text : {"0", "0s", "0.4ms"}) EXPECT_TRUE(refused(file(text), "at least 1ms"));
  for (const char* text : {"721h", "99999999999999999999999s"}) EXPECT_TRUE(refused(file(text), "at most 30 days"));
  for (const char* text : {"-1s", "-1", "s", "1m30", "1..5s", "1e3s", "nan", "2x", "''", "[1s]"}) {
    EXPECT_TRUE(refused(file(text), "expected a duration"));
  }
}

TEST(Settings, KeySources) {
  Lines spelled;
  for (const KeySource& source :
       pool_with("key: [Cookie:SID, header:X-User, 'query:a[b]', host + path, uri, CLIENT_IP, random]").key) {
    spelled.push_back(to_string(source));
  }
  EXPECT_EQ(spelled, (Lines{"cookie:SID", "header:x-user", "query:a[b]", "host+path", "uri", "client_ip", "random"}));
  EXPECT_EQ(pool_with("key: path").key, (std::vector<KeySource>{{{KeyPart::Kind::path}}}));
}

TEST(Settings, BadKeySources) {
  for (const auto& [key, cause] : Cases{
           {"cokie:sid", "did you mean \"cookie\"?"},
           {"method", "unknown key source \"method\""},
           {"cookie", "needs a name"},
           {"path:x", "takes no name"},
           {"'header:a b'", "not a valid header name"},
           {"'cookie:a;b'", "not a valid cookie name"},
           {"'query:a=b'", "not a valid query name"},
           {"[cookie: sid]", "no space after the colon"},
           {"host+", "expected a key source"},
           {"host++path", "unknown key source \"\""},
           {"path+random", "every key is random"},
           {"[]", "the list is empty"},
       }) {
    EXPECT_TRUE(refused(with_pool("key: " + key), cause));
  }
}

TEST(Settings, HealthChecks) {
  EXPECT_EQ(
      health_with("type: HTTP, interval: 5s, timeout: 3s, rise: 4, fall: 1, port: 81, path: '/up?x=1', "
                  "host: a.example:81, statuses: [204, 300-302, 4XX]"),
      (Health{Health::Type::http, 5s, 3s, 4, 1, 81, "/up?x=1", "a.example:81", {{204, 204}, {300, 302}, {400, 499}}}));
  EXPECT_EQ(pool_with("health: none").health.type, Health::Type::none);
  EXPECT_EQ(health_with("interval: 100ms").interval, 100ms);
  EXPECT_EQ(health_with("timeout: 5s").timeout, 5s);
}

TEST(Settings, SendAndExpectHoldAnyBytes) {
  for (const auto& [written, sent] : Cases{
           {R"("PING\r\n")", "PING\r\n"},
           {R"(&a "\x00\x80\xff\xc3\xa9\"")", std::string("\x00\x80\xff\xc3\xa9\"", 6)},
           {R"("é\u00e9\x01")", "éé\x01"},
           {R"("\\xff é")", "\\xff é"},
       }) {
    EXPECT_EQ(health_with("type: send_expect, expect: x, send: " + written).send, sent);
  }
}

TEST(Settings, BadHealthChecks) {
  for (const auto& [keys, cause] : Cases{
           {"path: /up", "set \"type: http\""},
           {"type: http, send: x", "set \"type: send_expect\""},
           {"type: none, interval: 1s", "remove it"},
           {"type: htp, path: /up", "did you mean \"http\"?"},
           {"tpye: http, path: /up", "did you mean \"type\"?"},
           {"type: http, path: up", "starts with \"/\""},
           {R"(type: http, path: "/a\r\nX: y")", "visible ASCII"},
           {R"(type: http, host: "a\r\nX: y")", "HOST or HOST:PORT"},
           {"type: http, statuses: 299-200", "a status"},
           {"type: http, statuses: [6xx]", "a status"},
           {"type: send_expect, send: x", "\"expect\" is missing"},
           {"type: send_expect, expect: ''", "a healthy backend answers"},
           {R"(type: send_expect, expect: 'OK\r\n')", "only in double quotes"},
           {R"(type: send_expect, expect: "é\xff")", "mixed"},
           {"port: 0", "1 to 65535"},
       }) {
    EXPECT_TRUE(refused(with_pool("health: {" + keys + "}"), cause));
  }
}

TEST(Settings, ListenAddresses) {
  for (const auto& [written, meant] : Cases{
           {"10.0.0.1:80", "10.0.0.1:80"},
           {"'[::]:80'", "[::]:80"},
           {"8080", "0.0.0.0:8080"},
           {":8080", "0.0.0.0:8080"},
           {"'*:8080'", "0.0.0.0:8080"},
           {"localhost:80", "127.0.0.1:80"},
           {"unix:/run/a.sock", "unix:/run/a.sock"},
           {"unix:./s/a.sock", "unix:/etc/rw/s/a.sock"},
       }) {
    EXPECT_EQ(loaded(with_listen(written)).listeners[0].listen.to_string(), meant);
  }
  for (const auto& [written, cause] : Cases{
           {"0", "1 to 65535"},
           {":65536", "1 to 65535"},
           {"10.0.0.1", "add the port"},
           {"example.com:80", "a host name cannot be used"},
           {"'::1:80'", "brackets"},
           {"/run/a.sock", "write \"unix:/run/a.sock\""},
           {"'unix:'", "the path of a socket"},
           {R"("unix:/a\0b")", "the path of a socket"},
           {"unix:@a", "abstract"},
           {"unix:" + repeat("a", 100), "has 108 bytes"},
       }) {
    EXPECT_TRUE(refused(with_listen(written), cause));
  }
}

TEST(Settings, BackendsAreNamedAsWritten) {
  EXPECT_EQ(loaded(with_backends("App_1.internal.:80, '[0::1]:81', unix:a.sock, {address: 10.0.0.1:82, weight: 0.01}, "
                                 "{name: é b, address: 10.0.0.2:83, weight: 1000}"))
                .pools[0]
                .backends,
            (std::vector<Backend>{{"App_1.internal.:80", {"app_1.internal.", {.port = 80}}},
                                  {"[0::1]:81", {"", at("::1", 81)}},
                                  {"unix:a.sock", {"", {.path = "/etc/rw/a.sock"}}},
                                  {"10.0.0.1:82", {"", at("10.0.0.1", 82)}, 0.01},
                                  {"é b", {"", at("10.0.0.2", 83)}, 1000}}));
  EXPECT_EQ((Address{"a", {.port = 80}}).to_string(), "a:80");
}

TEST(Settings, BadBackends) {
  for (const auto& [items, cause] : Cases{
           {"", "the pool is empty"},
           {"http://a:80/", "leave out \"http://\""},
           {"a", "add the port, as in \"a:8080\""},
           {"'[::1]'", "add the port"},
           {":80", "the host is missing"},
           {"a:http", "1 to 65535"},
           {"10.0.0.256:80", "no IP address or host name"},
           {"a..b:80", "no IP address or host name"},
           {"{name: a}", "\"address\" is missing"},
           {"{address: a:1, weight: 0}", "0.01 to 1000"},
           {"{address: a:1, weight: 1000.1}", "0.01 to 1000"},
           {"{address: a:1, weight: nan}", "0.01 to 1000"},
           {"a:1, a:1", "duplicate backend \"a:1\"; it is already on line 5"},
           {"{name: x, address: a:1}, {name: x, address: b:1}", "duplicate backend \"x\""},
           {"a:1, A:1", "duplicate address"},
           {"'[::1]:1', {name: x, address: '[0::1]:1'}", "duplicate address"},
           {"{name: x, address: a:1}, a:1", "duplicate address"},
       }) {
    EXPECT_TRUE(refused(with_backends(items), cause));
  }
  EXPECT_EQ(problems(with_backends("{name: x, address: a:1}, {name: y, address: a:1}")), Lines{});
}

TEST(Settings, Names) {
  const auto named = [](const std::string& name) { return with_backends("{address: a:1, name: " + name + "}"); };
  EXPECT_EQ(problems(named(repeat("n", 255))), Lines{});
  EXPECT_TRUE(refused(named(repeat("n", 256)), "at most 255 bytes"));
  EXPECT_TRUE(refused(named("''"), "expected a name"));
  EXPECT_TRUE(refused(named(R"("a\e[0m\n")"), R"(without control characters, not "a\x1b[0m\x0a")"));
  EXPECT_TRUE(refused(named(R"("a\x9b")"), "without control characters"));
  EXPECT_TRUE(refused(named("caf\xe9"), R"(in UTF-8, not "caf\xe9")"));
  EXPECT_TRUE(refused("listeners: {w: {listen: 80, pool: a/b}}\npools: {a/b: {backends: a:1}}", "without \"/\""));
}

}  // namespace
}  // namespace ringway::config
