// Messages that live only while their event is raised, and so can be shared by all of a thread's connections.
#pragma once

#include "http/message.h"

namespace ringway::wire {

inline http::Request& scratch_request() {
  thread_local http::Request request;
  return request;
}

inline http::Response& scratch_response() {
  thread_local http::Response response;
  return response;
}

inline http::Fields& scratch_trailers() {
  thread_local http::Fields trailers;
  return trailers;
}

}  // namespace ringway::wire
