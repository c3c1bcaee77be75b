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
