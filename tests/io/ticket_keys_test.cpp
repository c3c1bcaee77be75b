#include "io/ticket_keys.h"

#include <gtest/gtest.h>

namespace ringway::io {
namespace {

TEST(TicketKeys, SealForOnePeriodAndOpenForTwo) {
  TicketKeys keys;
  const base::Time start;
  const TicketKeys::Name first = keys.current(start).name;
  EXPECT_EQ(keys.current(start + TicketKeys::kPeriod / 2).name, first);
  EXPECT_NE(keys.current(start + TicketKeys::kPeriod).name, first);
  EXPECT_TRUE(keys.find(first, start + TicketKeys::kPeriod));
  EXPECT_FALSE(keys.find(first, start + 2 * TicketKeys::kPeriod));
}

TEST(TicketKeys, ForgetEverythingAfterALongSilence) {
  TicketKeys keys;
  const TicketKeys::Name first = keys.current({}).name;
  EXPECT_FALSE(keys.find(first, base::Time() + 2 * TicketKeys::kPeriod));
}

}  // namespace
}  // namespace ringway::io
