#include "io/pipe.h"

#include <gtest/gtest.h>

#include "io/loop.h"

namespace ringway::io {
namespace {

TEST(PipeStock, LendsSixteenAtATime) {
  const Loop loop;
  PipeStock stock;
  std::vector<std::unique_ptr<Pipe>> lent;
  while (lent.size() < 16) ASSERT_NE(lent.emplace_back(stock.borrow(loop)), nullptr);
  EXPECT_EQ(stock.borrow(loop), nullptr);
  stock.give_back(std::move(lent.back()));
  EXPECT_NE(stock.borrow(loop), nullptr);
}

}  // namespace
}  // namespace ringway::io
