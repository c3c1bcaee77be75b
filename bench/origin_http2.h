// The backends' side of an HTTP/2 connection: every request gets 128 bytes, which a gRPC call gets as one message.
#pragma once

#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <string_view>

namespace ringway::bench {

class Http2Session {
 public:
  static constexpr std::string_view kPreface = "PRI * HTTP/2.0";

  // Each reply adds one to `answered`.
  explicit Http2Session(size_t& answered) : answered_(answered) {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_server_new(&session_, callbacks, this);
    nghttp2_session_callbacks_del(callbacks);
    const nghttp2_settings_entry streams{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, 128};
    nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, &streams, 1);
  }
  Http2Session(const Http2Session&) = delete;
  Http2Session& operator=(const Http2Session&) = delete;
  ~Http2Session() { nghttp2_session_del(session_); }

  // Appends the frames that answer `input`. False if the peer broke the protocol.
  bool answer(std::string_view input, std::string& output) {
    if (nghttp2_session_mem_recv(session_, reinterpret_cast<const uint8_t*>(input.data()), input.size()) < 0) {
      return false;
    }
    while (true) {
      const uint8_t* bytes = nullptr;
      const ssize_t size = nghttp2_session_mem_send(session_, &bytes);
      if (size <= 0) return size == 0;
      output.append(reinterpret_cast<const char*>(bytes), size);
    }
  }

 private:
  static constexpr size_t kBodyBytes = 128;
  static constexpr std::array<uint8_t, 5> kMessagePrefix{0, 0, 0, 0, kBodyBytes - 5};

  static nghttp2_nv field(std::string_view name, std::string_view value) {
    const auto bytes = [](std::string_view text) { return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data())); };
    return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
  }

  // Of the benchmark's requests, only gRPC calls have a body.
  static int on_frame(nghttp2_session*, const nghttp2_frame* frame, void* self) {
    const bool in_request = frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA;
    if (in_request && (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0) {
      static_cast<Http2Session*>(self)->reply(frame->hd.stream_id, frame->hd.type == NGHTTP2_DATA);
    }
    return 0;
  }

  void reply(int32_t stream, bool grpc) {
    const std::array head{
        field(":status", "200"), field("server", "origin"), field("date", "Thu, 01 Jan 2026 00:00:00 GMT"),
        field("content-type", grpc ? "application/grpc" : "text/plain"), field("content-length", "128")};
    const nghttp2_data_provider body{.source = {}, .read_callback = grpc ? write_message : write_body};
    nghttp2_submit_response(session_, stream, head.data(), head.size() - (grpc ? 1 : 0), &body);
    ++answered_;
  }

  static ssize_t write_body(nghttp2_session*, int32_t, uint8_t* out, size_t room, uint32_t* flags, nghttp2_data_source*,
                            void*) {
    if (room < kBodyBytes) return NGHTTP2_ERR_PAUSE;  // until the window opens
    std::fill_n(out, kBodyBytes, 'x');
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    return kBodyBytes;
  }

  static ssize_t write_message(nghttp2_session* session, int32_t stream, uint8_t* out, size_t room, uint32_t* flags,
                               nghttp2_data_source* source, void* self) {
    const ssize_t size = write_body(session, stream, out, room, flags, source, self);
    if (size < 0) return size;
    std::ranges::copy(kMessagePrefix, out);
    *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
    const nghttp2_nv status = field("grpc-status", "0");
    nghttp2_submit_trailer(session, stream, &status, 1);
    return size;
  }

  size_t& answered_;
  nghttp2_session* session_ = nullptr;
};

}  // namespace ringway::bench
