// What all the work on one worker shares.
#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <functional>
#include <random>
#include <string>

#include "io/loop.h"
#include "proxy/access_log.h"
#include "proxy/worker.h"
#include "route/forwarding.h"
#include "route/pinning.h"

namespace ringway::proxy {

// The limit under which room is wanted.
struct Need {
  route::Limit limit;
  const route::ListenerState* listener = nullptr;  // if only its connections count
  base::Ip client;                                 // for that limit
};

struct Context {
  Context(unsigned worker, Commons& shared, OnSuspect suspect)
      : index(worker), commons(shared), on_suspect(std::move(suspect)) {}

  bool is_out_of_memory() const { return base::stocked_bytes() >= limits.memory; }

  const unsigned index;
  Commons& commons;
  const OnSuspect on_suspect;
  std::function<void()> on_listener_gone;
  std::function<bool(const Need&)> make_room;  // as Shedder::make_room
  route::Limits limits;
  base::Time next_warning;
  std::mt19937_64 random{std::random_device{}()};
  route::Forwarder forwarder;
  route::Pinner pinner;
  std::string key_storage;
  io::Loop loop;
  AccessLog access_log{loop};
};

// Counted without atomics, since these objects never leave their worker.
template <class Object>
using Counted = boost::intrusive_ref_counter<Object, boost::thread_unsafe_counter>;
template <class Object>
using Ref = boost::intrusive_ptr<Object>;

}  // namespace ringway::proxy
