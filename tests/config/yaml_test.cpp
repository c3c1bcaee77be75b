// Files as people save them load alike, and broken or oversized ones are refused with the cause.
#include <random>

#include "support.h"

namespace ringway::config {
namespace {

const char* const kPlain = R"(listeners:
  web:
    listen: "[::]:80"  # it's a comment
    pool: app
pools:
  app:
    backends:
      - {name: é😀, address: a:1, weight: 2}
)";

std::string with_line_ends(const std::string& end) {
  std::string text;
  for (const char c : std::string_view(kPlain)) text += c == '\n' ? end : std::string(1, c);
  return text;
}

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

std::string numbered(size_t count, const std::string& before, const std::string& after) {
  std::string text;
  for (size_t i = 1; i <= count; ++i) text.append(before).append(std::to_string(i)).append(after);
  return text;
}

TEST(Yaml, SpellingsLoadAlike) {
  const std::string plain = kPlain;
  const std::u16string wide =
      u"\uFEFFlisteners: {web: {listen: '[::]:80', pool: app}}\r\n"
      u"pools: {app: {backends: [{name: é😀, address: a:1, weight: 2}]}}\r\n";
  const std::string json =
      "{\n\t\"listeners\":{\"web\":{\"listen\":\"[::]:80\",\"pool\":\"app\"}},\n\t\"pools\": "
      R"({"app": {"backends": [{"name": "\u00e9\ud83d\ude00", "address": "a:1", "weight": 2.0}]}}})";
  for (const std::string& text :
       {with_line_ends("\r\n"), with_line_ends("\r"), with_line_ends(" \t\n\n"), "\xEF\xBB\xBF" + plain,
        "%YAML 1.2\n---\n" + plain + "...\n", "---\n" + plain + "---\n", plain.substr(0, plain.size() - 1),
        "# caf\xe9\n" + plain, utf16(wide, false), utf16(wide, true), utf16(wide.substr(1), false), json}) {
    EXPECT_EQ(loaded(text), loaded(plain)) << text;
  }
}

TEST(Yaml, PositionsSurviveTheEncoding) {
  EXPECT_TRUE(refused(utf16(u"\uFEFF# é\r\né: 'x\r\n", false), "2:4: this quote is not closed"));
}

TEST(Yaml, OwnKeysWinOverMergedAndEarlierOverLater) {
  const Pool pool = loaded(
                        "x-a: &a {strict: true, key: path}\nx-b: &b {<<: *a, key: host, when_all_down: try_owner}\n"
                        "x-c: &c {key: uri, retry: {connects: 7}}\n" +
                        with_pool("strict: false, <<: [*b, *c]"))
                        .pools[0];
  EXPECT_FALSE(pool.strict);
  EXPECT_EQ(to_string(pool.key.at(0)), "host");
  EXPECT_EQ(pool.when_all_down, WhenAllDown::try_owner);
  EXPECT_EQ(pool.retry.connects, 7U);
}

TEST(Yaml, BrokenFiles) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "1:1: the file is empty"},
           {"# nothing\n---\n", "1:1: the file is empty"},
           {",", "1:1: invalid YAML"},
           {"a: \"x\nb: c\n", "1:4: this quote is not closed"},
           {"a: \"x\nb: \"c\"\n", "1:4: this quote is not closed"},
           {"a: it's\nb:\n  - 'x''\n  - y\n\n", "3:5: this quote is not closed"},
           {"a:\n\tb: 1\n", "2:1: a tab"},
           {"a:\n  b: 1\n\tc: 1\n", "3:1: a tab"},
           {"{\n\t\"a\": 1\n\t\"b\": 2}", "invalid YAML"},
           {"a: [::1]:80\n", "1:4: this address needs quotes: write \"[::1]:80\""},
           {"a:\n  - [::]:80\n", "2:5: this address needs quotes"},
           {"a: [b:1, [fd00::1]:80]\n", "1:10: this address needs quotes"},
           {"a:\u00a01\nb: 2\n", "1:3: a no-break space"},
           {"{\n  // note\n  \"a\": 1}", "2:3: a comment starts with"},
           {"a: *:80\n", "write \"*:80\""},
           {"a: [1, 2\nb: 3\n", "a \"[\" is still open"},
           {"a:\n   b: 1\n  c: 2\n", "3:3: invalid YAML: unexpected text; check the indentation"},
           {"a: 1\n---\nb: 2\n", "3:1: a second YAML document"},
           {"a: *b\n", "1:4: invalid YAML: the referenced anchor is not defined"},
           {"a: &a [*a]\n", "1:8: this alias is inside"},
           {"a: &a {<<: *a}\n", "this alias is inside"},
           {"a: {<<: 1}\n", "1:5: \"<<\" takes"},
           {"a: !include b\n", "the tag \"!include\""},
           {"a: {{ b }}\n", "a key must be text"},
           {std::string("a: 1\0b", 6), "1:5: a NUL byte"},
       }) {
    EXPECT_TRUE(refused(text, cause));
  }
}

TEST(Limits, FileSize) {
  std::string text = with_pool("") + "#";
  text.resize(16 * 1024 * 1024, 'x');
  EXPECT_EQ(problems(text), Lines{});
  EXPECT_TRUE(refused(text + "x", "16 MiB"));
}

TEST(Limits, Depth) {
  const auto nested = [](size_t levels, const std::string& inner) {
    return repeat("[", levels) + inner + repeat("]", levels);
  };
  EXPECT_EQ(problems(with_top("x-a: " + nested(63, ""))), Lines{});
  EXPECT_TRUE(refused(with_top("x-a: " + nested(64, "")), "1:69: nested more than 64"));
  EXPECT_TRUE(
      refused(with_top("x-a: &a " + nested(40, "") + "\nx-b: " + nested(24, "*a")), "2:30: nested more than 64"));
  EXPECT_TRUE(refused(repeat("[", 4'000'000), "nested more than 64"));
}

TEST(Limits, AliasesCountAsExpanded) {
  const std::string thousand = "x-a: &a [" + repeat("1,", 999) + "]\n";
  EXPECT_EQ(problems(with_top(thousand + "x-b: [" + repeat("*a,", 998) + "]")), Lines{});
  EXPECT_TRUE(refused(with_top(thousand + "x-b: [" + repeat("*a,", 999) + "]"), "a million values"));
  EXPECT_TRUE(refused("a: &a " + repeat("x", 100'000) + "\nb: [" + repeat("*a,", 700) + "]", "64 MiB of text"));

  std::string doubling = "- &a {k: 1}\n";
  doubling += repeat("- &b {<<: [*a, *a]}\n- &a {<<: [*b, *b]}\n", 30);
  EXPECT_TRUE(refused(doubling, "a million values"));
}

TEST(Limits, ManyBracketsWithinTheLimitsLoad) {
  EXPECT_EQ(problems(with_top("# " + repeat("[", 100'000) + "\nx-a: [[" + repeat("1,", 1000) + "]]")), Lines{});
}

TEST(Limits, Backends) {
  EXPECT_EQ(loaded(with_backends(numbered(10'000, "a:", ","))).pools[0].backends.size(), 10'000U);
  EXPECT_TRUE(refused(with_backends(numbered(10'001, "a:", ",")), "10,000 backends, and this has 10001"));
}

TEST(Limits, RingPoints) {
  EXPECT_EQ(problems(with_backends("a:1, a:2", "ring: {vnodes: 8000000}")), Lines{});
  EXPECT_TRUE(refused(with_backends("a:1, a:2", "ring: {vnodes: 8000001}"), "16000002 points"));
  const std::string heavy = numbered(32, "{weight: 1000, address: a:", "},");
  EXPECT_TRUE(refused(with_backends(heavy), "16384000 points"));
  EXPECT_TRUE(refused(with_backends(heavy, "ring: {vnode: 100}"), "did you mean"));
}

TEST(Limits, SuggestionsStopBeforeTheyGetCostly) {
  const Lines found = problems("listeners:\n" + numbered(3000, "  w", ": {listen: 80, pool: poool1}\n") + "pools:\n" +
                               numbered(3000, "  pool", ": {backends: a:1}\n"));
  EXPECT_TRUE(found.front().ends_with("did you mean \"pool1\"?"));
  EXPECT_TRUE(found.back().ends_with("there is no pool \"poool1\""));
}

TEST(Yaml, AnyDamageGivesAConfigOrPrintableProblems) {
  constexpr std::string_view kSymbols = "[]{},:-?&*!|>'\"#%@\\ \t\n\r<a1\x1b\xff";
  const std::string sound =
      std::string("x-a: &a {key: [path], health: {type: send_expect, expect: \"\\xff\"}}\n") + kPlain + "    <<: *a\n";
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string text = sound;
    for (size_t edits = 1 + random() % 4; edits > 0; --edits) {
      const size_t at = random() % text.size();
      const size_t removed = random() % 3;
      const size_t added = random() % 2;
      text.replace(at, removed, added, kSymbols[random() % kSymbols.size()]);
    }
    for (const std::string& problem : problems(text)) {
      ASSERT_EQ(problem.find_first_of("\n\r\t\x1b\xff"), std::string::npos) << text;
    }
  }
}

}  // namespace
}  // namespace ringway::config
