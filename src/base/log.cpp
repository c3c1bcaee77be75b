#include "base/log.h"

#include <spdlog/async.h>
#include <spdlog/sinks/base_sink.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <semaphore>

#include "base/text.h"

namespace ringway::base {
namespace {

// Bypasses stdio, whose lock a stalled reader would leave held when the process exits.
class StandardError final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  std::counting_semaphore<> flushed{0};

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, line.data(), line.size());
  }
  void flush_() override { flushed.release(); }
};

// Signals are for the control thread; here they would only cut a write short.
void block_signals() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

struct Log {
  static constexpr size_t kQueuedLines = 2048;

  std::shared_ptr<StandardError> sink = std::make_shared<StandardError>();
  std::shared_ptr<spdlog::details::thread_pool> writer =
      std::make_shared<spdlog::details::thread_pool>(kQueuedLines, 1, block_signals);
  std::shared_ptr<spdlog::logger> logger =
      std::make_shared<spdlog::async_logger>("ringway", sink, writer, spdlog::async_overflow_policy::overrun_oldest);

  Log() {
    logger->set_level(spdlog::level::debug);
    logger->set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
  }
};

// Never destroyed: joining the writer would hang the exit behind a stalled reader.
Log& the_log() {
  static Log& instance = *new Log;
  return instance;
}

std::atomic<LogLevel> threshold{LogLevel::info};

}  // namespace

void set_log_level(LogLevel level) { threshold.store(level, std::memory_order_relaxed); }

bool log_enabled(LogLevel level) { return level >= threshold.load(std::memory_order_relaxed); }

void write_log(LogLevel level, std::string_view line) {
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  const std::string shown = printable(line);
  the_log().logger->log(kLevels[static_cast<size_t>(level)], spdlog::string_view_t(shown));
}

uint64_t dropped_log_lines() { return the_log().writer->overrun_counter(); }

void flush_log() {
  the_log().logger->flush();
  std::ignore = the_log().sink->flushed.try_acquire_for(std::chrono::seconds(1));
}

}  // namespace ringway::base
