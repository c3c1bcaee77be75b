// One worker's listening sockets on one address, and the listener that what arrives there now goes to.
#pragma once

#include <list>

#include "io/acceptor.h"
#include "proxy/doorman.h"
#include "proxy/flow_table.h"

namespace ringway::proxy {

class Door {
 public:
  Door(Context& context, Doorman& doorman, std::shared_ptr<const io::ListenSockets> sockets);
  Door(const Door&) = delete;
  ~Door() { loop_.keep_for_a_turn(std::move(sockets_)); }

  void lead_to(LocalListener& listener);
  void admit_queued();
  // One for each of its UDP sockets.
  std::list<FlowTable>& flow_tables() { return flow_tables_; }

 private:
  io::Loop& loop_;
  std::shared_ptr<const io::ListenSockets> sockets_;
  Ref<LocalListener> listener_;
  std::list<io::Acceptor> acceptors_;
  std::list<FlowTable> flow_tables_;
};

}  // namespace ringway::proxy
