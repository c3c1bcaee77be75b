// The parts that meet the system: the file watch, the CPU quota and the throttle.
#include "control/file_watch.h"
#include "control/process.h"
#include "control/throttle.h"
#include "support.h"

namespace ringway::control {
namespace {

namespace fs = std::filesystem;

class FileWatchTest : public testing::Test {
 protected:
  void watch() {
    watch_.emplace(loop_, file_, [this](const FileStamp& stamp) { sizes_.push_back(stamp.size); });
  }
  bool reports_size(off_t size) {
    return run_until(loop_, [&] { return !sizes_.empty() && sizes_.back() == size; });
  }
  // Longer than the watch takes to settle.
  void give_it_a_chance() {
    run_until(loop_, [] { return false; }, 300ms);
  }

  Scratch scratch_;
  fs::path file_ = scratch_ / "file";
  io::Loop loop_;
  std::optional<FileWatch> watch_;
  std::vector<off_t> sizes_;
};

TEST_F(FileWatchTest, WaitsUntilTheWriterCloses) {
  scratch_.write("file", "1");
  watch();
  ASSERT_TRUE(reports_size(1));
  std::ofstream writer(file_);
  writer << "12" << std::flush;
  give_it_a_chance();
  writer << "3";
  writer.close();
  ASSERT_TRUE(reports_size(3));
  EXPECT_EQ(sizes_, (std::vector<off_t>{1, 3}));
}

TEST_F(FileWatchTest, WaitsForAWriterThatBeganBeforeIt) {
  std::ofstream writer(file_);
  writer << "1" << std::flush;
  watch();
  give_it_a_chance();
  EXPECT_TRUE(sizes_.empty());
  writer.close();
  EXPECT_TRUE(reports_size(1));
}

TEST_F(FileWatchTest, FollowsSwappedSymlinksAndThenTheirTargets) {
  scratch_.write("v1/file", "1");
  fs::create_symlink("v1", scratch_ / "..data");
  fs::create_symlink("..data/file", file_);
  watch();
  ASSERT_TRUE(reports_size(1));

  scratch_.write("v2/file", "12");
  fs::create_symlink(scratch_ / "v2/../v2", scratch_ / "..next");
  fs::rename(scratch_ / "..next", scratch_ / "..data");
  fs::remove_all(scratch_ / "v1");
  ASSERT_TRUE(reports_size(2));

  scratch_.write("v2/file", "123");
  EXPECT_TRUE(reports_size(3));
}

TEST_F(FileWatchTest, OutlivesItsDirectory) {
  file_ = scratch_ / "etc/file";
  scratch_.write("etc/file", "1");
  watch();
  ASSERT_TRUE(reports_size(1));
  fs::remove_all(scratch_ / "etc");
  give_it_a_chance();
  scratch_.write("etc/file", "12");
  EXPECT_TRUE(reports_size(2));
}

TEST(CpuQuota, IsTheTightestOnTheWayToTheRoot) {
  const Scratch scratch;
  scratch.write("fs/a/b/c/cpu.max", "max 100000\n");
  scratch.write("fs/a/b/cpu.max", "400000 100000\n");
  scratch.write("fs/a/cpu.max", "150000 100000\n");
  EXPECT_EQ(cpu_quota("0::/a/b/c\n", scratch / "fs"), 1.5);
  EXPECT_EQ(cpu_quota("0::/\n", scratch / "fs"), std::nullopt);
}

TEST(CpuQuota, ReadsVersionOneAsAContainerSeesIt) {
  const Scratch scratch;
  scratch.write("fs/cpu/cpu.cfs_quota_us", "200000\n");
  scratch.write("fs/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cpu_quota("5:cpuset:/\n4:cpu,cpuacct:/docker/abc\n", scratch / "fs"), 2);
  EXPECT_EQ(cpu_quota("5:cpuset:/\n", scratch / "fs"), std::nullopt);
  scratch.write("fs/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cpu_quota("4:cpu:/\n", scratch / "fs"), std::nullopt);
}

TEST(MemoryQuota, IsTheTightestOnTheWayToTheRoot) {
  const Scratch scratch;
  scratch.write("fs/a/memory.max", "268435456\n");
  scratch.write("fs/a/b/memory.max", "max\n");
  scratch.write("fs/a/b/c/memory.max", "8589934592\n");
  EXPECT_EQ(memory_quota("0::/a/b/c\n", scratch / "fs"), 268435456);
  EXPECT_EQ(memory_quota("0::/\n", scratch / "fs"), std::nullopt);
}

TEST(MemoryQuota, ReadsVersionOneAsAContainerSeesIt) {
  const Scratch scratch;
  scratch.write("fs/memory/memory.limit_in_bytes", "536870912\n");
  EXPECT_EQ(memory_quota("5:cpu:/\n4:memory:/docker/abc\n", scratch / "fs"), 536870912);
  EXPECT_EQ(memory_quota("5:cpu:/\n", scratch / "fs"), std::nullopt);
}

TEST(Throttle, StartsJobsAsPlacesComeFree) {
  io::Loop loop;
  Throttle throttle(loop, 2);
  std::string started;
  std::array<std::optional<Throttle::Job>, 5> jobs;
  for (size_t i = 0; i < jobs.size(); ++i) {
    jobs[i].emplace(throttle, [&started, i] { started += std::to_string(i); }).request();
  }
  ASSERT_TRUE(run_until(loop, [&] { return !started.empty(); }));
  EXPECT_EQ(started, "01");

  jobs[4]->request_first();
  jobs[2].reset();
  jobs[0]->release();
  jobs[1].reset();
  ASSERT_TRUE(run_until(loop, [&] { return started.size() > 2; }));
  EXPECT_EQ(started, "0143");
}

}  // namespace
}  // namespace ringway::control
