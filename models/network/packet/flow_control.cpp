// The part of Forwarding that keeps buffers from overflowing: PFC with its watchdog, and credits.
#include "models/network/packet/forwarding.h"
#include "models/topology/link_role.h"
#include "sim/io/format.h"

#include <fmt/core.h>

namespace rackcast::network::packet {

std::vector<SharedBuffer> shared_buffers(const Topology& topology, const Settings& settings) {
  const topology::Graph& graph = topology.graph();
  // About what Spectrum-4 and Tomahawk 5 have at half their radix.
  constexpr double default_seconds = 50e-6;
  constexpr double least_packets_per_port = 64;
  std::vector<double> usual(graph.vertex_count());
  std::vector<std::int64_t> reserved(graph.vertex_count());
  for (LinkId id = 0; id < graph.physical_links(); ++id) {
    if (const topology::Link& link = graph.link(id);
        role_of(topology, topology::reverse(id)) == topology::LinkRole::switch_port) {
      usual[link.to] += std::max(default_seconds * link.rate.bytes_per_s(),
                                 least_packets_per_port * settings.largest_packet);
      reserved[link.to] +=
          settings.flow_control == FlowControl::pfc ? settings.lanes * settings.headroom(link) : 0;
    }
  }

  const std::optional<Bytes>& size = settings.spec.buffer.size;
  std::vector<SharedBuffer> buffers(graph.vertex_count());
  for (topology::VertexId vertex = 0; vertex < graph.vertex_count(); ++vertex) {
    if (size && size->count() <= reserved[vertex]) {
      throw BadSetting(
          "fabric.buffer.size",
          fmt::format("the PFC headroom of {} takes {}, which leaves none of its buffer to share; "
                      "raise buffer.size or lower buffer.headroom",
                      graph.vertex_name(vertex), format_bytes(reserved[vertex])));
    }
    buffers[vertex] = {settings,
                       size ? size->count() - reserved[vertex] : static_cast<std::int64_t>(usual[vertex])};
  }
  return buffers;
}

bool Forwarding::admit(const Packet& packet, const PortLane& lane) {
  if (flow_control_ == FlowControl::credits) {
    return true; // Its sender has paid for the room.
  }
  Ingress& ingress = lanes_[packet.ingress].ingress;
  SharedBuffer& buffer = buffers_[ingress.at];
  if (flow_control_ == FlowControl::lossy) {
    return lane.queued + packet.size <=
               (packet.repeat ? settings_.repeat_queue_limit : settings_.queue_limit) &&
           buffer.admit_lossy(ingress, lane.queued, packet.size);
  }
  const SharedBuffer::Admission admission = buffer.admit_lossless(ingress, packet.size);
  // Only a packet's leaving resumes the sender, so none is paused while the switch holds nothing of its.
  if (!ingress.pausing && admission != SharedBuffer::Admission::shared &&
      ingress.shared + ingress.in_headroom > 0) [[unlikely]] {
    ingress.pausing = true;
    send_pause_frame(packet.ingress, Event::pause);
  }
  return admission != SharedBuffer::Admission::refused;
}

void Forwarding::release(const Packet& packet) {
  if (flow_control_ == FlowControl::credits) {
    return;
  }
  Ingress& ingress = lanes_[packet.ingress].ingress;
  SharedBuffer& buffer = buffers_[ingress.at];
  buffer.release(ingress, packet.size);
  if (ingress.pausing && buffer.may_resume(ingress)) [[unlikely]] {
    ingress.pausing = false;
    send_pause_frame(packet.ingress, Event::resume);
  }
}

void Forwarding::send_pause_frame(LaneId lane, Event::Kind kind) {
  const LinkId link = link_of(lane);
  Port& back = ports_[topology::reverse(link)];
  const Time now = wheel_.now();
  // It goes out after the packet under way, and ahead of any ACKs.
  const Time start = std::clamp(back.free_at, now, now + back.time_to_send(settings_.largest_packet));
  const Time length = back.time_to_send(settings_.pause_size);
  back.free_at = std::max(back.free_at, now) + length;
  back.sent += settings_.pause_size;
  Time& arrival = pauses_[lane].last_frame;
  arrival = std::max(arrival, start + length + back.latency + settings_.pause_response);
  wheel_.push(arrival, kind, lane);
}

void Forwarding::slow_receiver(LinkId link, double share) {
  if (share < 1) {
    slow_receivers_[link].share = share;
  } else {
    slow_receivers_.erase(link);
  }
}

/// Once its buffer holds twice a link's headroom, the NIC asks for a pause that lasts until it holds one.
/// That much keeps the host busy while the switch starts again.
void Forwarding::drain_slowly(const Packet& packet) {
  const LinkId link = link_of(packet.ingress);
  const auto found = slow_receivers_.find(link);
  if (found == slow_receivers_.end()) {
    return;
  }
  SlowReceiver& nic = found->second;
  const Port& port = ports_[link];
  const auto time_to_drain = [&](std::int64_t bytes) {
    return Time::from_seconds(static_cast<double>(bytes) * port.picoseconds_per_byte * 1e-12 / nic.share);
  };
  const Time now = wheel_.now();
  nic.empty_at = std::max(nic.empty_at, now) + time_to_drain(packet.size);
  const Time reserve = time_to_drain(lanes_[packet.ingress].ingress.headroom);
  if (now < nic.resumes_at || nic.empty_at - now <= reserve + reserve) {
    return;
  }
  nic.resumes_at = nic.empty_at - reserve;
  const Time delay = port.latency + settings_.pause_response;
  for (int lane = 0; lane < settings_.lanes; ++lane) {
    wheel_.push(now + delay, Event::pause, lane_id(link, lane));
    wheel_.push(nic.resumes_at + delay, Event::resume, lane_id(link, lane));
  }
}

void Forwarding::on_pause(LaneId lane) {
  ++statistics.counts.ports[link_of(lane)].pause_frames;
  if (++pauses_[lane].causes == 1) {
    set_blocked(lane, true);
    watch(lane);
  }
}

void Forwarding::on_resume(LaneId lane) {
  if (--pauses_[lane].causes == 0) {
    set_blocked(lane, false);
  }
}

void Forwarding::watch(LaneId lane) {
  const std::optional<Time>& patience = settings_.spec.buffer.watchdog;
  PauseState& pause = pauses_[lane];
  if (patience && !pause.watched && pause.causes > 0 &&
      role_of(topology_, link_of(lane)) != topology::LinkRole::nic_port) {
    pause.watched = true;
    wheel_.push(std::max(pause.since + *patience, wheel_.now()), Event::watchdog, lane);
  }
}

void Forwarding::on_watchdog(LaneId lane) {
  const Time patience = *settings_.spec.buffer.watchdog;
  PauseState& pause = pauses_[lane];
  Port& port = ports_[link_of(lane)];
  if (pause.causes > 0 && wheel_.now() >= pause.since + patience) {
    statistics.counts.watchdog_trips += (port.draining & bit_of(lane)) == 0 ? 1 : 0;
    port.draining |= bit_of(lane);
    flush(lane);
    wheel_.push(wheel_.now() + patience, Event::watchdog, lane);
    return;
  }
  port.draining &= ~bit_of(lane);
  pause.watched = false;
  watch(lane);
}

void Forwarding::return_credits(LaneId lane, int size) {
  if (const std::int32_t blocks = credits_[lane].free(size); blocks > 0) {
    const Time arrival = wheel_.now() + ports_[link_of(lane)].latency;
    wheel_.push(arrival, Event::credit, lane).packet.sequence = blocks;
  }
}

void Forwarding::exchange_credits(const Packet& packet) {
  if (packet.ingress != none) {
    return_credits(packet.ingress, packet.size);
  }
  const LaneId lane = lane_id(packet.egress, packet.lane);
  credits_[lane].spend(packet.size);
  if (!credits_[lane].open()) {
    set_blocked(lane, true);
  }
}

void Forwarding::on_credit(LaneId lane, std::int32_t blocks) {
  Credits& credits = credits_[lane];
  const bool was_open = credits.open();
  credits.refund(blocks);
  if (!was_open && credits.open()) {
    set_blocked(lane, false);
  }
}

void Forwarding::set_blocked(LaneId lane, bool blocked) {
  const LinkId link = link_of(lane);
  Time& since = pauses_[lane].since;
  if (blocked != this->blocked(lane)) {
    statistics.record_pause(wheel_.now(), blocked);
  }
  if (blocked) {
    ports_[link].blocked |= bit_of(lane);
    since = wheel_.now();
  } else {
    ports_[link].blocked &= ~bit_of(lane);
    statistics.counts.ports[link].blocked_s += std::max(wheel_.now() - since, Time{}).seconds();
    wake(link);
  }
}

} // namespace rackcast::network::packet
