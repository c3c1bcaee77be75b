// What the admin API reports of a pool.
#include "control/status.h"

#include "control/plan.h"
#include "support.h"

namespace ringway::control {
namespace {

TEST(HotKeys, AreListedAboveHalfAPercent) {
  config::Pool config = pool_of("a");
  config.key = {{{config::KeyPart::Kind::path}}};
  route::Pool pool = *compile_offline(config);
  pool.state = std::make_shared<route::PoolState>(1);
  uint64_t hash = 0;
  for (const auto& [path, count] : {std::pair{"/over", 501}, {"/under", 499}, {"/rest", 99'000}}) {
    const route::Key key{route::Key::Kind::found, path, config.key.data()};
    pool.state->hot_keys.add(++hash, key, count, base::Clock::now());
  }
  const std::string listed = render_hot_keys(pool);
  EXPECT_NE(listed.find("/over"), std::string::npos);
  EXPECT_EQ(listed.find("/under"), std::string::npos);
}

}  // namespace
}  // namespace ringway::control
