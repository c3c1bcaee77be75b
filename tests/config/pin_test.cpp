// The settings of a pin, and the pools that can have one.
#include "support.h"

namespace ringway::config {
namespace {

using When = Pin::When;

std::string with_pin(const std::string& keys) { return with_pool("key: cookie:sid, pin: {" + keys + "}"); }
Pin pin_with(const std::string& keys) { return loaded(with_pin(keys)).pools[0].pin; }

// A tcp listener uses the pool, and so may the `others`.
std::string behind_tcp(const std::string& pool_keys, const std::string& others = "") {
  return "listeners: {t: {listen: 80, protocol: tcp, pool: app}, " + others + "}\n" +
         "pools: {app: {backends: a:1, key: [cookie:sid, client_ip], " + pool_keys + "}}\n";
}

TEST(Pin, IsOnByDefaultWhereItCanWork) {
  EXPECT_EQ(pool_with("key: [path, host+cookie:sid]").pin, (Pin{When::issued, "ringway_app"}));
  EXPECT_EQ(loaded(behind_tcp("", "h: {listen: 81, routes: [{host: a, pool: app}]}")).pools[0].pin.when, When::issued);
}

TEST(Pin, IsSilentlyOffElsewhere) {
  for (const char* keys : {"key: path", "key: cookie:sid, strict: true", "key: cookie:ringway_app"}) {
    EXPECT_EQ(pool_with(keys).pin.when, When::never) << keys;
  }
  EXPECT_EQ(loaded(behind_tcp("")).pools[0].pin.when, When::never);
  EXPECT_EQ(loaded(with_pool("") + "  idle: {backends: a:1, key: cookie:sid}").pools[1].pin.when, When::never);
}

TEST(Pin, AskedForWhereItCannotWorkIsAnError) {
  EXPECT_TRUE(refused(with_pool("strict: true, pin: always"), "pin: a strict pool"));
  EXPECT_TRUE(refused(with_pool("pin: issued"), "add cookie:NAME"));
  EXPECT_TRUE(refused(with_pool("pin: {cookie: p}"), "when: always"));
  EXPECT_TRUE(refused(with_pool("key: cookie:ringway_app, pin: always"), "another name"));
  EXPECT_TRUE(refused(behind_tcp("pin: always"), "pin: only tcp listeners"));
  EXPECT_EQ(problems(behind_tcp("pin: never, strict: true")), Lines{});
  EXPECT_EQ(problems(behind_tcp("pin: always", "h: {listen: 81, pool: app}")), Lines{});
  EXPECT_EQ(problems(with_pool("") + "  idle: {backends: a:1, pin: always}"), Lines{});
}

TEST(Pin, OneSlipIsOneProblem) {
  EXPECT_TRUE(refused(with_pool("key: cokie:sid, pin: issued"), "did you mean \"cookie\"?"));
  EXPECT_TRUE(refused(with_pool("pin: {when: alwys}"), "did you mean \"always\"?"));
  EXPECT_TRUE(refused(behind_tcp("pin: always", "h: {listen: 81, pool: ap}"), "there is no pool"));
  EXPECT_TRUE(refused(behind_tcp("pin: always, strict: true"), "a strict pool"));
}

TEST(Pin, EveryKey) {
  EXPECT_EQ(pin_with("when: always, cookie: P, domain: .Example.com, path: /a, max_age: 400d, secure: no, "
                     "http_only: yes, same_site: Strict"),
            (Pin{When::always, "P", "example.com", "/a", 9600h, false, true, SameSite::strict}));
  EXPECT_EQ(pin_with("domain: ''").domain, "");
  EXPECT_EQ(pool_with("pin: Always").pin, (Pin{When::always, "ringway_app"}));
}

TEST(Pin, TheDefaultNameIsAToken) {
  EXPECT_EQ(loaded(with_pool("") + "  'é a;%.b': {backends: a:1}").pools[1].pin.cookie, "ringway_%C3%A9%20a%3B%25.b");
}

TEST(Pin, MeetsWhatBrowsersDemand) {
  EXPECT_EQ(pin_with("cookie: __Host-p"), (Pin{When::issued, "__Host-p", "", "/", {}, true}));
  EXPECT_EQ(pin_with("cookie: __secure-p, secure: true"), (Pin{When::issued, "__secure-p", {}, {}, {}, true}));
  EXPECT_EQ(pin_with("same_site: none").secure, true);
}

TEST(Pin, BadValues) {
  for (const auto& [keys, cause] : Cases{
           {"cookie: sid", "the pool keys on the cookie \"sid\""},
           {"cookie: 'a=b'", "expected a cookie name"},
           {"cookie: __Host-p, secure: false, same_site: none", "secure: browsers refuse"},
           {"cookie: __Host-p, path: /a", "path: browsers refuse"},
           {"cookie: __Host-p, domain: a.example", "domain: browsers refuse"},
           {"cookie: __Secure-p, secure: false", "secure: browsers refuse"},
           {"same_site: none, secure: false", "secure: browsers refuse"},
           {"domain: 'a; Secure'", "expected a domain"},
           {"domain: a.example:80", "leave out the port"},
           {"domain: ", "expected a domain"},
           {"path: a", "starts with \"/\""},
           {"path: '/a;b'", "without \";\""},
           {"max_age: 999ms", "at least 1s"},
           {"max_age: 401d", "at most 400 days"},
           {"when: never, path: /", "no effect with \"when: never\""},
           {"secret_file: absent", "cannot read \"/etc/rw/absent\": No such file"},
           {"secret_file: ''", "the path of a file"},
       }) {
    EXPECT_TRUE(refused(with_pin(keys), cause));
  }
}

}  // namespace
}  // namespace ringway::config
