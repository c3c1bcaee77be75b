// Loading from disk, including the files and examples that ship with the project.
#include <sys/stat.h>

#include <cstdlib>
#include <fstream>

#include "config/file.h"
#include "support.h"

namespace ringway::config {
namespace {

namespace fs = std::filesystem;

class Files : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "ringway-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    directory_ = fs::canonical(pattern);
  }
  void TearDown() override { fs::remove_all(directory_); }

  fs::path write(const std::string& text) const {
    const fs::path file = directory_ / "r.yaml";
    std::ofstream(file) << text;
    return file;
  }

  static void expect_refused(const fs::path& file, const std::string& cause) {
    EXPECT_EQ(load_file(file).problems, Lines{file.string() + ":1:1: " + cause});
  }

  fs::path directory_;
};

TEST_F(Files, RelativePathsStartAtTheFile) {
  const Loaded result = load_file(fs::relative(write(with_listen("unix:a.sock"))));
  ASSERT_EQ(result.problems, Lines{});
  EXPECT_EQ(result.config->listeners[0].listen.path, (directory_ / "a.sock").string());
}

TEST_F(Files, ThatCannotBeLoadedSayWhy) {
  expect_refused(directory_ / "absent", "cannot read the file: No such file or directory");
  expect_refused(directory_, "cannot read the file: it is a directory");
  ASSERT_EQ(mkfifo((directory_ / "fifo").c_str(), 0600), 0);
  expect_refused(directory_ / "fifo", "cannot read the file: it is not a regular file");

  const fs::path file = write("");
  expect_refused(file, "the file is empty; it needs listeners and pools");
  fs::resize_file(file, 17 * 1024 * 1024);
  expect_refused(file, "the file is larger than the limit of 16 MiB");
}

class Secrets : public Files {
 protected:
  Loaded load(const std::string& bytes) const {
    std::ofstream(directory_ / "pin.secret") << bytes;
    return load_file(write(with_pool("pin: {when: always, secret_file: pin.secret}")));
  }
  Lines secrets(const std::string& bytes) const { return load(bytes).config.value().pools[0].pin.secrets; }
};

std::string utf16(const std::string& ascii) {
  std::string bytes = "\xFF\xFE";
  for (const char c : ascii) bytes += {c, '\0'};
  return bytes;
}

TEST_F(Secrets, AreTheSameHoweverTheFileWasSaved) {
  for (const std::string& bytes : Lines{
           "0123456789abcdef\nsecond secret#here\n",
           "0123456789abcdef\r\nsecond secret#here",
           "0123456789abcdef\rsecond secret#here\r",
           "\uFEFF0123456789abcdef\nsecond secret#here\n",
           "# caf\xe9\n\n \t0123456789abcdef \u00a0\n  # old\n \n\u00a0second secret#here\t\n\n",
           utf16("0123456789abcdef\r\nsecond secret#here\r\n"),
       }) {
    EXPECT_EQ(secrets(bytes), (Lines{"0123456789abcdef", "second secret#here"})) << bytes;
  }
}

TEST_F(Secrets, NoneStandsForNoSecret) {
  EXPECT_EQ(secrets("None\n0123456789abcdef"), (Lines{"", "0123456789abcdef"}));
  EXPECT_EQ(secrets(numbered("0123456789abcdef", "\n", 8)).size(), 8U);
}

TEST_F(Secrets, ProblemsNameTheLineAndNeverTheSecret) {
  for (const auto& [bytes, cause] : Cases{
           {"", "holds no secret"},
           {"# hush-hush-hush-hush\n", "holds no secret"},
           {"\n\nhush-hush-hush-", "line 3 of"},
           {"hush-hush-hush-", "at least 16 bytes"},
           {"hush-hush-hush-hush # new", "a line of its own"},
           {"hush-hush-hush-hush\x01", "printable text"},
           {"hush-hush-hush-hush\xff", "printable text"},
           {numbered("hush-hush-hush-hush", "\n", 9), "there may be 8 secrets"},
           {repeat("hush", 4097), "limit of 16 KiB"},
       }) {
    const Lines found = load(bytes).problems;
    ASSERT_EQ(found.size(), 1U) << cause;
    EXPECT_NE(found[0].find(cause), std::string::npos) << found[0];
    EXPECT_EQ(found[0].find("hush"), std::string::npos) << found[0];
  }
}

TEST(Shipped, EachGuideHasItsFile) {
  size_t count = 0;
  for (const fs::path& guide : fs::directory_iterator(RINGWAY_SOURCE_DIR "/docs/guides")) {
    const std::string file = "config/" + guide.stem().string() + ".yaml";
    EXPECT_NE(read_file(guide, 1'000'000).bytes.find("(../../" + file + ")"), std::string::npos) << guide;
    EXPECT_EQ(load_file(RINGWAY_SOURCE_DIR "/" + file).problems, Lines{});
    ++count;
  }
  EXPECT_GT(count, 0U);
}

TEST(Shipped, ConfigFilesLoad) {
  size_t count = 0;
  for (const fs::path& file : fs::directory_iterator(RINGWAY_SOURCE_DIR "/config")) {
    if (file.extension() != ".yaml") continue;
    EXPECT_EQ(load_file(file).problems, Lines{});
    ++count;
  }
  EXPECT_GT(count, 0U);
}

TEST(Shipped, ExamplesInTheReferenceLoad) {
  const std::string page = read_file(RINGWAY_SOURCE_DIR "/docs/configuration.md", 1'000'000).bytes;
  const std::string fence = "```yaml\n";
  size_t count = 0;
  for (size_t at = page.find(fence); at != std::string::npos; at = page.find(fence, at), ++count) {
    at += fence.size();
    const std::string example = page.substr(at, page.find("```", at) - at);
    EXPECT_EQ(problems(example), Lines{}) << example;
  }
  EXPECT_GT(count, 0U);
}

}  // namespace
}  // namespace ringway::config
