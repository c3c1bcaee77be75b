// The JSON form of each message.
#include "control/handover.h"

#include "control/json.h"

namespace nlohmann {

template <>
struct adl_serializer<ringway::base::Time> {
  static void to_json(json& out, ringway::base::Time time) { out = time.time_since_epoch().count(); }
  static void from_json(const json& in, ringway::base::Time& time) {
    time = ringway::base::Time(std::chrono::nanoseconds(in.get<int64_t>()));
  }
};

template <>
struct adl_serializer<std::optional<ringway::base::Time>> {
  static void to_json(json& out, const std::optional<ringway::base::Time>& time) {
    out = ringway::control::or_null(time);
  }
  static void from_json(const json& in, std::optional<ringway::base::Time>& time) {
    if (!in.is_null()) time = in.get<ringway::base::Time>();
  }
};

template <>
struct adl_serializer<ringway::base::Ip> {
  static void to_json(json& out, const ringway::base::Ip& ip) { out = ip.to_string(); }
  static void from_json(const json& in, ringway::base::Ip& ip) {
    ip = ringway::base::Ip::parse(in.get<std::string>()).value();
  }
};

}  // namespace nlohmann

namespace ringway::base {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Endpoint, ip, port)
}
namespace ringway::io {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DatagramPath, client, local, scope, port)
}
namespace ringway::ring {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ramp, start, end)
}
namespace ringway::proxy {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FlowRecord, listen, socket_index, path, pool, backend)
}

namespace ringway::control {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Backoff::Memory, returned, held_since, flaps)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Health::Memory, verdict, contrary, ejected_since, ejected_for_connects,
                                   fell_by_ejection, backoff)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ramps::Entry, usable, ramp)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Drains::Entry, state, since, completed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BackendMemory, address, health, check_failure, ejected_for, ramp, drain, last_pinned)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PoolMemory, ramp_time, backends)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ServiceRecord, priority, target, port, weight)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Records, addresses, services)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HostMemory, name, records)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Memories, pools, hosts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Hello, pid, version)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Report, from, listeners, pools)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Handover::Sockets, fds, activated)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Handover::Elder, link, report)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Handover, control, flows, sockets, elders, memories)

template <class Message>
std::string write_message(const Message& message) {
  return line_of(message);
}

template <class Message>
Message read_message(const std::string& line) {
  return Json::parse(line).get<Message>();
}

template std::string write_message(const Hello&);
template std::string write_message(const Report&);
template std::string write_message(const Handover&);
template Hello read_message(const std::string&);
template Report read_message(const std::string&);
template Handover read_message(const std::string&);

std::string write_flows(std::span<const proxy::FlowRecord> flows) {
  Json list = Json::array();
  for (const proxy::FlowRecord& flow : flows) list.push_back(flow);
  return line_of(list);
}

std::vector<proxy::FlowRecord> read_flows(const std::string& line) {
  std::vector<proxy::FlowRecord> flows;
  for (const Json& flow : Json::parse(line)) flow.get_to(flows.emplace_back());
  return flows;
}

}  // namespace ringway::control
