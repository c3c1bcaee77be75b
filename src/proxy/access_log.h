// One worker's part of the access log: it makes the lines and passes them on in batches.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <random>

#include "base/buffer.h"
#include "base/stock.h"
#include "http/message.h"
#include "io/line_writer.h"
#include "io/timer.h"
#include "route/snapshot.h"

namespace ringway::proxy {

// What is gathered about a request or connection while it runs.
struct Access : base::Stocked {
  base::Buffer arrival;  // the fields that are known at the start, ready to be written
  config::AccessLog::Format format{};
  std::array<char, 32> own_id{};  // made if the request came without an id
  bool has_own_id = false;
  base::Time began;
  std::optional<base::Time> connected;
  std::optional<base::Time> answered;
  base::Clock::duration queued{};
  uint64_t bytes_in = 0;
  uint64_t bytes_out = 0;
  unsigned attempts = 0;
  int status = 0;
  std::string_view error;

  std::string_view id() const { return {own_id.data(), own_id.size()}; }
};

class AccessLog final : private io::Timer {
 public:
  struct Outcome {
    std::string_view pool;
    std::string_view backend;
    std::string_view reason;
  };

  explicit AccessLog(io::Loop& loop) : Timer(loop) {}

  void configure(const route::Snapshot& snapshot);
  // Null while the log is off. `request` is null for TCP and for one that could not be read.
  std::unique_ptr<Access> begin(const config::Listener& listener, const std::optional<base::Ip>& client,
                                const http::Request* request) {
    return writer_ ? describe(listener, client, request) : nullptr;
  }
  void end(const Access& access, const Outcome& outcome);
  void flush();

 private:
  std::unique_ptr<Access> describe(const config::Listener& listener, const std::optional<base::Ip>& client,
                                   const http::Request* request);
  void make_id(Access& access);
  std::string_view timestamp();
  void on_timer() override { flush(); }

  std::shared_ptr<io::LineWriter> writer_;
  config::AccessLog::Format format_{};
  base::Buffer batch_;
  uint64_t lines_ = 0;
  uint64_t id_prefix_ = uint64_t{std::random_device{}()} << 32 | std::random_device{}();
  uint64_t ids_made_ = 0;
  base::Time stamped_at_;
  std::string timestamp_;
};

}  // namespace ringway::proxy
