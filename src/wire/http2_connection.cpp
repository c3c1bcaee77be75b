#include "wire/http2_connection.h"

#include <fmt/format.h>
#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <array>

namespace ringway::wire {
namespace {

// A sender may use all of this after its reader has stalled.
constexpr uint32_t kStreamWindow = 64 * 1024;
constexpr int32_t kConnectionWindow = 16 * 1024 * 1024;
// More than this waiting on a stream makes it congested.
constexpr size_t kStreamOutput = 16 * 1024;
// Frames are gathered up to here before they are written.
constexpr size_t kGatheredFrames = 64 * 1024;
constexpr size_t kFrameHeader = 9;

std::string_view text_of(const uint8_t* bytes, size_t size) { return {reinterpret_cast<const char*>(bytes), size}; }

// nghttp2 copies both, and puts the name in lower case.
nghttp2_nv field_of(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) { return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data())); };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

std::vector<nghttp2_nv>& scratch_fields() {
  thread_local std::vector<nghttp2_nv> fields;
  fields.clear();
  return fields;
}

bool ends_stream(const nghttp2_frame& frame) {
  return (frame.hd.type == NGHTTP2_HEADERS || frame.hd.type == NGHTTP2_DATA) &&
         (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

}  // namespace

struct Http2Connection::Callbacks {
  static Http2Connection& self(void* data) { return *static_cast<Http2Connection*>(data); }

  static Http2Stream* find(nghttp2_session* session, int32_t id, void* data) {
    if (self(data).torn_down_) return nullptr;
    return static_cast<Http2Stream*>(nghttp2_session_get_stream_user_data(session, id));
  }

  static int begin_fields(nghttp2_session* session, const nghttp2_frame* frame, void* data) {
    if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat != NGHTTP2_HCAT_REQUEST || self(data).torn_down_)
      return 0;
    Http2Stream* stream = self(data).accept_stream();
    stream->id_ = frame->hd.stream_id;
    return nghttp2_session_set_stream_user_data(session, stream->id_, stream);
  }

  static int field(nghttp2_session* session, const nghttp2_frame* frame, const uint8_t* name, size_t name_size,
                   const uint8_t* value, size_t value_size, uint8_t /*flags*/, void* data) {
    Http2Stream* stream = find(session, frame->hd.stream_id, data);
    if (stream == nullptr) return 0;
    stream->incoming_.add(text_of(name, name_size), text_of(value, value_size), stream->limits());
    // Compression lets a small frame stand for a vast block, which is not worth reading to its end.
    return stream->incoming_.bytes() > 4 * stream->limits().head_bytes ? NGHTTP2_ERR_CALLBACK_FAILURE : 0;
  }

  static int frame_received(nghttp2_session* session, const nghttp2_frame* frame, void* data) {
    if (frame->hd.type == NGHTTP2_GOAWAY) self(data).on_goaway();
    if (frame->hd.type == NGHTTP2_PING && (frame->hd.flags & NGHTTP2_FLAG_ACK) != 0) self(data).on_ping_answered();
    Http2Stream* stream = find(session, frame->hd.stream_id, data);
    if (stream == nullptr) return 0;
    const bool ended = ends_stream(*frame);
    stream->input_ended_ |= ended;
    if (stream->released_) return 0;
    if (frame->hd.type == NGHTTP2_HEADERS) {
      stream->on_fields(ended);
    } else if (ended) {
      stream->on_body_end();
    }
    return 0;
  }

  static int body(nghttp2_session* session, uint8_t /*flags*/, int32_t id, const uint8_t* bytes, size_t size,
                  void* data) {
    nghttp2_session_consume_connection(session, size);
    Http2Stream* stream = find(session, id, data);
    if (stream == nullptr || stream->released_) return 0;
    stream->on_body(text_of(bytes, size));
    stream->withheld_ += size;
    self(data).owes_window_ = true;
    return 0;
  }

  static int frame_sent(nghttp2_session* session, const nghttp2_frame* frame, void* data) {
    Http2Stream* stream = find(session, frame->hd.stream_id, data);
    if (stream == nullptr) return 0;
    stream->head_sent_ |= frame->hd.type == NGHTTP2_HEADERS;
    if (!ends_stream(*frame) || !stream->released_ || stream->input_ended_) return 0;
    // Nobody wants the rest of what the peer is sending.
    stream->reset(self(data).role_ == Role::server ? NGHTTP2_NO_ERROR : NGHTTP2_CANCEL);
    return 0;
  }

  static int stream_closed(nghttp2_session* session, int32_t id, uint32_t error, void* data) {
    if (Http2Stream* stream = find(session, id, data)) stream->mark_closed(error);
    return 0;
  }

  static ssize_t offer_body(nghttp2_session* session, int32_t id, uint8_t* /*into*/, size_t most, uint32_t* flags,
                            nghttp2_data_source* source, void* /*data*/) {
    Http2Stream& stream = *static_cast<Http2Stream*>(source->ptr);
    const size_t size = std::min(most, stream.output_.size());
    if (stream.output_ended_ && size == stream.output_.size()) {
      *flags |= NGHTTP2_DATA_FLAG_EOF;
      std::vector<nghttp2_nv>& fields = scratch_fields();
      for (const auto& [name, value] : stream.trailers_) fields.push_back(field_of(name, value));
      if (!fields.empty() && nghttp2_submit_trailer(session, id, fields.data(), fields.size()) == 0) {
        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
      }
    } else if (size == 0) {
      stream.deferred_ = true;
      return NGHTTP2_ERR_DEFERRED;
    }
    *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
    return static_cast<ssize_t>(size);
  }

  static int write_body(nghttp2_session* /*session*/, nghttp2_frame* /*frame*/, const uint8_t* header, size_t size,
                        nghttp2_data_source* source, void* data) {
    Http2Stream& stream = *static_cast<Http2Stream*>(source->ptr);
    base::Buffer& out = self(data).socket_.output();
    out.append(text_of(header, kFrameHeader));
    out.append(stream.output_.view().substr(0, size));
    stream.output_.consume(size);
    stream.on_output_progress();
    return out.size() >= kGatheredFrames ? NGHTTP2_ERR_PAUSE : 0;
  }

  static const nghttp2_session_callbacks* table() {
    static nghttp2_session_callbacks* const callbacks = [] {
      nghttp2_session_callbacks* made = nullptr;
      nghttp2_session_callbacks_new(&made);
      nghttp2_session_callbacks_set_on_begin_headers_callback(made, begin_fields);
      nghttp2_session_callbacks_set_on_header_callback(made, field);
      nghttp2_session_callbacks_set_on_frame_recv_callback(made, frame_received);
      nghttp2_session_callbacks_set_on_data_chunk_recv_callback(made, body);
      nghttp2_session_callbacks_set_on_frame_send_callback(made, frame_sent);
      nghttp2_session_callbacks_set_on_stream_close_callback(made, stream_closed);
      nghttp2_session_callbacks_set_send_data_callback(made, write_body);
      return made;
    }();
    return callbacks;
  }

  static const nghttp2_option* options() {
    static nghttp2_option* const options = [] {
      nghttp2_option* made = nullptr;
      nghttp2_option_new(&made);
      nghttp2_option_set_no_auto_window_update(made, 1);
      nghttp2_option_set_no_closed_streams(made, 1);
      // The heads that we pass on have met our own limits.
      nghttp2_option_set_max_send_header_block_length(made, 4 * 1024 * 1024);
      return made;
    }();
    return options;
  }
};

Http2Connection::Http2Connection(io::Loop& loop, Role role, const http::Limits& limits)
    : socket_(loop, *this), session_(nullptr, nghttp2_session_del), role_(role) {
  nghttp2_session* session = nullptr;
  const auto make = role == Role::server ? nghttp2_session_server_new2 : nghttp2_session_client_new2;
  if (make(&session, Callbacks::table(), this, Callbacks::options()) != 0) throw std::bad_alloc();
  session_.reset(session);
  const std::array<nghttp2_settings_entry, 3> settings{{
      {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kStreamWindow},
      role == Role::server ? nghttp2_settings_entry{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, kMostStreams}
                           : nghttp2_settings_entry{NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
      {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, 2 * limits.head_bytes},
  }};
  nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
  nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0, kConnectionWindow);
}

Http2Connection::~Http2Connection() = default;

size_t Http2Connection::on_data(std::string_view bytes) {
  // A client that does not read must not be able to pile up answers.
  if (role_ == Role::server && socket_.congested()) socket_.pause();
  want_output();
  if (nghttp2_session_mem_recv(session(), reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()) < 0)
    on_broken();
  return bytes.size();
}

void Http2Connection::on_drained() {
  socket_.resume();
  want_output();
}

// Not frame by frame: if a later frame of the same read pauses the stream, its sender could add a whole window to what
// the earlier ones left waiting.
void Http2Connection::open_windows() {
  for (Http2Stream& stream : streams_) {
    if (stream.withheld_ == 0 || stream.paused_ || stream.input_ended_ || stream.closed_) continue;
    nghttp2_session_consume_stream(session(), stream.id_, std::exchange(stream.withheld_, 0));
  }
}

void Http2Connection::on_output_wanted() {
  if (std::exchange(owes_window_, false)) open_windows();
  while (!socket_.congested()) {
    const uint8_t* frames = nullptr;
    const ssize_t size = nghttp2_session_mem_send(session(), &frames);
    if (size < 0) return on_broken();
    socket_.output().append(text_of(frames, static_cast<size_t>(size)));
    if (socket_.output().size() >= kGatheredFrames) {
      if (!socket_.flush_later()) break;
    } else if (size == 0) {
      break;
    }
  }
  // Only a write shows whether there is room, and streams must not fetch more before that is known.
  if (!socket_.congested()) socket_.send_now();
  if (!socket_.congested() && std::exchange(has_congested_streams_, false)) {
    for (auto next = streams_.begin(); !torn_down_ && next != streams_.end();) {
      Http2Stream& stream = *next++;
      if (stream.congested_ && stream.check_congestion() && !stream.released_) stream.on_output_drained();
    }
  }
  if (!torn_down_) on_written(nghttp2_session_want_read(session()) == 0 && nghttp2_session_want_write(session()) == 0);
}

Http2Stream* Http2Connection::first_in_use() {
  const auto found = std::ranges::find(streams_, false, &Http2Stream::released_);
  return found != streams_.end() ? &*found : nullptr;
}

void Http2Connection::tear_down() {
  torn_down_ = true;
  socket_.close();
  std::vector<Http2Stream*> all;
  all.reserve(streams_.size());
  for (Http2Stream& stream : streams_) all.push_back(&stream);
  for (Http2Stream* stream : all) stream->mark_closed(NGHTTP2_CONNECT_ERROR);
}

Http2Stream::Http2Stream(Http2Connection& connection) : Timer(connection.loop()), connection_(connection) {
  connection.streams_.push_back(*this);
}

bool Http2Stream::write_head(Pseudo pseudo, const http::Message& message, bool interim, bool has_body) {
  if (closed_) return false;
  std::vector<nghttp2_nv>& fields = scratch_fields();
  for (const auto& [name, value] : pseudo) {
    if (!value.empty()) fields.push_back(field_of(name, value));
  }
  for (const http::Field& field : message.fields) fields.push_back(field_of(field.name, field.value));
  const fmt::format_int length(message.length.value_or(0));
  if (message.length) fields.push_back(field_of("content-length", {length.data(), length.size()}));

  connection_.want_output();
  nghttp2_session* session = connection_.session();
  if (interim) return nghttp2_submit_headers(session, 0, id_, nullptr, fields.data(), fields.size(), nullptr) == 0;
  output_ended_ = !has_body;
  const nghttp2_data_provider body{{.ptr = this}, Http2Connection::Callbacks::offer_body};
  if (id_ != 0)
    return nghttp2_submit_response(session, id_, fields.data(), fields.size(), has_body ? &body : nullptr) == 0;
  id_ = nghttp2_submit_request(session, nullptr, fields.data(), fields.size(), has_body ? &body : nullptr, this);
  closed_ = id_ < 0;
  return !closed_;
}

bool Http2Stream::write_body(std::string_view bytes) {
  if (closed_) return true;
  output_.append(bytes);
  wake_output();
  return check_congestion();
}

void Http2Stream::write_end(const http::Fields& trailers) {
  for (const http::Field& field : trailers) trailers_.emplace_back(field.name, field.value);
  output_ended_ = true;
  if (!closed_) wake_output();
}

bool Http2Stream::check_congestion() {
  congested_ = output_.size() > (flushing_ ? 0 : kStreamOutput) || connection_.socket_.congested();
  connection_.has_congested_streams_ |= congested_;
  return !congested_;
}

bool Http2Stream::await_output() {
  flushing_ = true;
  return output_.empty() || check_congestion();
}

void Http2Stream::wake_output() {
  if (std::exchange(deferred_, false)) nghttp2_session_resume_data(connection_.session(), id_);
  connection_.want_output();
}

void Http2Stream::resume_input() {
  paused_ = false;
  if (withheld_ == 0 || closed_) return;
  connection_.owes_window_ = true;
  connection_.want_output();
}

void Http2Stream::reset(uint32_t error) {
  if (closed_) return;
  nghttp2_submit_rst_stream(connection_.session(), NGHTTP2_FLAG_NONE, id_, error);
  connection_.want_output();
}

void Http2Stream::release() {
  released_ = true;
  cancel();
  connection_.want_output();
  dispose_if_done();
}

void Http2Stream::mark_closed(uint32_t error) {
  // A closed stream that is still in use must also hear of the end of its connection.
  if (std::exchange(closed_, true) && released_) return;
  output_.clear();
  released_ ? dispose_if_done() : on_closed(error);
}

void Http2Stream::dispose_if_done() {
  if (!closed_ || !released_) return;
  connection_.streams_.erase(connection_.streams_.iterator_to(*this));
  loop().dispose(*this);
}

}  // namespace ringway::wire
