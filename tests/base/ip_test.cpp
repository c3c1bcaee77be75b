#include "base/ip.h"

#include <gtest/gtest.h>

namespace ringway::base {
namespace {

Ip ip(std::string_view text) { return Ip::parse(text).value(); }

TEST(Ip, MappedIsIpv4) {
  EXPECT_EQ(ip("::ffff:10.0.0.255"), ip("10.0.0.255"));
  EXPECT_EQ(ip("::ffff:10.0.0.255").to_string(), "10.0.0.255");
  EXPECT_EQ(ip("10.0.0.1").bytes().size(), 4U);
}

TEST(Ip, MasksAtAnyBit) {
  EXPECT_EQ(ip("10.255.255.255").masked(9), ip("10.128.0.0"));
  EXPECT_EQ(ip("10.1.2.3").masked(0), ip("0.0.0.0"));
  EXPECT_EQ(ip("2001:db8:1:2:3::4").masked(64), ip("2001:db8:1:2::"));
}

TEST(Network, HoldsItsOwnFamilyOnly) {
  EXPECT_TRUE(Network::parse("::ffff:10.0.0.0/104")->contains(ip("10.9.9.9")));
  EXPECT_FALSE(Network::parse("10.0.0.0/8")->contains(ip("11.0.0.0")));
  EXPECT_FALSE(Network::parse("::/0")->contains(ip("10.0.0.1")));
  EXPECT_FALSE(Network::parse("10.0.0.0/33"));
  EXPECT_FALSE(Network::parse("10.0.0.0/"));
}

}  // namespace
}  // namespace ringway::base
