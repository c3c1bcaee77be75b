#include "http/cookies.h"

#include <gtest/gtest.h>

#include "http/caching.h"
#include "http/date.h"

namespace ringway::http {
namespace {

TEST(CookieDate, IsReadInEveryFormThatServersWrite) {
  for (const char* text : {"Sun, 06 Nov 1994 08:49:37 GMT", "Sunday, 06-Nov-94 08:49:37 GMT",
                           "Sun Nov  6 08:49:37 1994", "6 november 1994 8:49:37"}) {
    EXPECT_EQ(parse_cookie_date(text), 784111777) << text;
  }
  EXPECT_EQ(format_date(784111777), "Sun, 06 Nov 1994 08:49:37 GMT");
  for (const char* text : {"", "0", "06 Nov 1994", "32 Nov 1994 08:49:37", "06 Nov 1994 25:00:00"}) {
    EXPECT_FALSE(parse_cookie_date(text)) << text;
  }
}

TEST(SetCookie, MaxAgeWinsAndBrokenAttributesAreIgnored) {
  const SetCookie cookie =
      SetCookie::parse("sid = a=b ; expires=Thu, 01 Jan 1970 00:00:01 GMT; MAX-AGE=60; Max-Age=x; Path=x; secure");
  EXPECT_EQ(cookie.name, "sid");
  EXPECT_EQ(cookie.value, "a=b");
  EXPECT_EQ(cookie.expiry(1000), 1060);
  EXPECT_EQ(cookie.path, "");
  EXPECT_TRUE(cookie.secure);
  EXPECT_TRUE(SetCookie::parse("sid=x; Max-Age=-1").deletes(1000));
}

TEST(MakePrivate, KeepsWhatDoesNotConcernSharing) {
  Fields fields;
  fields.add("Cache-Control", "Public, max-age=5, private=\"a, b\"");
  fields.add("cache-control", "s-maxage=9, no-transform");
  fields.add("CDN-Cache-Control", "max-age=60");
  std::string storage;
  make_private(fields, storage);
  ASSERT_EQ(fields.size(), 1U);
  EXPECT_EQ(fields.begin()->value, "private, max-age=5, no-transform");
}

}  // namespace
}  // namespace ringway::http
