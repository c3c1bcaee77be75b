// One client's datagrams, on a socket of their own to their backend.
#pragma once

#include "io/datagram.h"
#include "proxy/dispatch.h"
#include "proxy/local_listener.h"

namespace ringway::proxy {

class FlowTable;

class Flow final : public Session, private Dispatch, private io::Timer {
 public:
  Flow(LocalListener& listener, FlowTable& table, const io::DatagramPath& path);

  // It may have ended by the time this returns.
  void start(std::string_view first);
  // The same for one that another process began.
  void resume(io::Fd socket, LocalPool& its_pool, ring::Index its_backend);
  // Ends it, and fills in what another process needs to carry it on. False if it has no backend yet.
  bool hand_over(FlowRecord& record);
  void forward(std::span<const io::Datagram> datagrams);
  // Its backend is known to be down, and its key has another.
  bool is_stranded() const;
  std::optional<Idle> idle() const override;
  void abort() override { close(); }

 private:
  void attempt() override;
  void give_up(base::Cause /*cause*/) override;
  void cut() override;
  void on_timer() override { close(); }
  void on_ready(short ready);
  void on_error(int error);
  void note_start();
  void note_traffic();
  void remember(std::string_view datagram);
  void close();

  FlowTable& table_;
  io::DatagramPath path_;
  base::Time last_traffic_;
  // The latest datagram, until a reply comes. If the backend refuses it, it goes to the successor.
  base::Buffer unanswered_;
  bool has_unanswered_ = false;
  bool expects_lone_reply_ = false;
  bool served_ = false;
  std::shared_ptr<void> seat_;
  io::Fd socket_;
  io::Event event_;
};

}  // namespace ringway::proxy
