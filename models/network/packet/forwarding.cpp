#include "models/network/packet/forwarding.h"

#include "models/topology/link_role.h"

#include <fmt/core.h>

#include <bit>
#include <utility>

namespace rackcast::network::packet {

Forwarding::Forwarding(const Topology& topology, const Settings& settings, std::uint64_t seed,
                       EventWheel& wheel, Endpoints& endpoints)
    : router(topology, settings, seed), statistics(topology.graph().physical_links(), settings),
      topology_(topology), settings_(settings), wheel_(wheel), endpoints_(endpoints),
      flow_control_(settings.flow_control),
      notes_transmissions_(settings.counts_payload || settings.needs.telemetry > Bytes{}),
      lane_bits_(static_cast<int>(std::bit_width(settings.lanes - 1U))),
      ports_(topology.graph().physical_links()), lanes_(ports_.size() << lane_bits_), credits_(lanes_.size()),
      pauses_(lanes_.size()), arbiter_(settings.spec, settings.lanes, ports_.size()),
      next_header_at_(settings.trimming ? ports_.size() : 0), marking_(seed, "ecn"), loss_(seed, "loss") {
  const topology::Graph& graph = topology.graph();
  const bool credits = settings.flow_control == FlowControl::credits;
  if (!credits) {
    buffers_ = shared_buffers(topology, settings);
  } else if (const int least = round_up(settings.largest_packet, Credits::block);
             settings.spec.lane_buffer && settings.spec.lane_buffer->count() < least) {
    throw BadSetting("fabric.lane_buffer",
                     fmt::format("lane_buffer must hold a whole packet; give it at least {}B", least));
  }
  for (LinkId id = 0; id < graph.physical_links(); ++id) {
    const topology::Link& link = graph.link(id);
    if (link.kind != topology::LinkKind::fabric) {
      continue;
    }
    ports_[id] = {.latency = link.latency,
                  .picoseconds_per_byte = 1e12 / link.rate.bytes_per_s(),
                  .peer = link.to,
                  .to_nic = role_of(topology, topology::reverse(id)) == topology::LinkRole::nic_port,
                  .dateline = credits && topology.fabric().is_dateline(id)};
    for (int lane = 0; lane < settings_.lanes; ++lane) {
      lanes_[lane_id(id, lane)].ingress = {.headroom = settings.headroom(link), .at = link.to};
      credits_[lane_id(id, lane)] = {settings.lane_buffer(link), settings.largest_packet};
    }
    on_link_changed(id);
    ++fabric_ports_;
  }
  // Payload is counted wherever links will change.
  plain_ = settings.lanes == 1 && links_down_ == 0 && !notes_transmissions_ && !settings.spec.buffer.watchdog;
}

void Forwarding::send_reply(Packet packet) {
  router.launch(packet);
  forward_header<false>(packet, wheel_.now());
}

std::size_t Forwarding::run_slot(Time time, const OtherHandler& other) {
  return plain_ ? run_slot_as<true>(time, other) : run_slot_as<false>(time, other);
}

template <bool plain>
std::size_t Forwarding::run_slot_as(Time time, const OtherHandler& other) {
  const auto prefetch = [this](std::span<const Event> events) {
    for (const Event& event : events) {
      fetch(&ports_[event.packet.egress]);
      fetch(&statistics.history(event.packet.egress));
      fetch(lanes_.data(), egress_lane<plain>(event.packet));
      fetch(lanes_.data(), event.packet.ingress);
    }
    if (outgrows_cache()) {
      prefetch_beyond_ports(events);
    }
  };
  const auto handle = [&](Event& event) {
    if (event.kind == Event::arrival) {
      on_arrival<plain>(event.packet, event.time);
    } else if (event.kind == Event::serve) {
      on_serve<plain>(event.packet, event.time);
    } else if (event.kind == Event::delivery) {
      on_delivery<plain>(event.packet);
    } else {
      handle_rare(event, other);
    }
  };
  return wheel_.run_slot(time, prefetch, handle);
}

void Forwarding::handle_rare(const Event& event, const OtherHandler& other) {
  switch (event.kind) {
  case Event::pause:
    return on_pause(event.subject);
  case Event::resume:
    return on_resume(event.subject);
  case Event::credit:
    return on_credit(event.subject, static_cast<std::int32_t>(event.packet.sequence));
  case Event::watchdog:
    return on_watchdog(event.subject);
  case Event::header:
    return forward_header<false>(event.packet, event.time);
  default:
    return other(event);
  }
}

template <bool plain>
void Forwarding::on_arrival(Packet& packet, Time now) {
  if (cut_off<plain>(packet)) [[unlikely]] {
    drop(packet, link_of(packet.ingress));
    return;
  }
  if (packet.spread) {
    const LinkId next = router.choose(packet, ports_[packet.egress], ports_, now);
    if (next == Router::no_way) [[unlikely]] {
      drop(packet, packet.egress);
      return;
    }
    packet.egress = next;
  }
  if (packet.kind == Packet::Kind::data) [[likely]] {
    forward_data<plain>(packet, now);
  } else {
    forward_header<plain>(packet, now);
  }
}

template <bool plain>
void Forwarding::on_delivery(Packet& packet) {
  const bool data = packet.kind == Packet::Kind::data;
  if (cut_off<plain>(packet) || (settings_.loss_rate > 0 && data && loss_.uniform() < settings_.loss_rate))
      [[unlikely]] {
    drop(packet, link_of(packet.ingress));
    return;
  }
  if (flow_control_ == FlowControl::credits && data) {
    return_credits(packet.ingress, packet.size);
  }
  if (!slow_receivers_.empty() && data) [[unlikely]] {
    drain_slowly(packet);
  }
  endpoints_.on_delivery(packet);
}

template <bool plain>
void Forwarding::forward_data(const Packet& packet, Time now) {
  constexpr int packets_per_line = 2; // Of the cache.
  const LinkId link = packet.egress;
  Port& port = ports_[link];
  const std::uint32_t bit = 1U << lane_of<plain>(packet);
  if (!plain && (!port.up || (port.draining & bit) != 0)) [[unlikely]] {
    drop(packet, link);
  } else if (!port.serve_pending && port.free_at <= now && (port.blocked & bit) == 0) {
    transmit<plain>(packet, port, now);
  } else if (PortLane& lane = lanes_[egress_lane<plain>(packet)]; admit(packet, lane)) [[likely]] {
    lane.queued += packet.size;
    port.queued += packet.size;
    port.backlog |= bit;
    statistics.record_depth(link, now, port.queued);
    Packet& place = lane.packets.push();
    place = packet;
    fetch(&place, packets_per_line);
    schedule_serve<plain>(link, port, now);
  } else {
    refuse(packet);
  }
}

template <bool plain>
void Forwarding::forward_header(const Packet& packet, Time now) {
  if (Port& port = ports_[packet.egress]; plain || port.up) {
    put_on_wire<plain>(packet, port, std::max(now, port.free_at));
  } else {
    drop(packet, packet.egress);
  }
}

void Forwarding::refuse(const Packet& packet) {
  if (settings_.trimming) {
    trim(packet);
  } else {
    drop(packet, flow_control_ == FlowControl::pfc ? link_of(packet.ingress) : packet.egress);
  }
}

void Forwarding::queue_at_sender(const Packet& packet, PortLane& lane) {
  lane.queued += packet.size;
  ports_[packet.egress].backlog |= 1U << packet.lane;
  wake(packet.egress);
}

template <bool plain>
void Forwarding::dequeue(const Packet& packet, Port& port, PortLane& lane, Time now) {
  lane.queued -= packet.size;
  lane.packets.pop();
  if (lane.packets.empty()) {
    port.backlog &= ~(1U << lane_of<plain>(packet));
  }
  if (packet.ingress != none) {
    port.queued -= packet.size;
    statistics.record_depth(packet.egress, now, port.queued);
    release(packet);
  }
}

std::uint8_t Forwarding::arbitrate(LinkId link, std::uint32_t ready) {
  if ((ready & (ready - 1)) == 0) {
    return std::countr_zero(ready);
  }
  if (!arbiter_.in_use()) {
    return next_in_turn(ready, ports_[link].turn);
  }
  const std::uint8_t lane = arbiter_.choose(link, ready);
  arbiter_.charge(link, lane, lanes_[lane_id(link, lane)].packets[0].size);
  return lane;
}

template <bool plain>
void Forwarding::schedule_serve(LinkId link, Port& port, Time now) {
  constexpr int packets_fetched_ahead = 4;
  if (port.serve_pending) {
    return;
  }
  if (const std::uint32_t ready = port.backlog & ~port.blocked; ready != 0 && (plain || port.up)) {
    port.serve_pending = true;
    const Packet& first = lanes_[plain ? link : lane_id(link, std::countr_zero(ready))].packets[0];
    Event& event = wheel_.add(std::max(now, port.free_at));
    event.kind = Event::serve;
    if (first.ingress != none) {
      event.packet = first;
      fetch(&first, packets_fetched_ahead);
    } else { // Its sender may only just have written it, and copying it whole would wait for that.
      event.packet.queue_pair = first.queue_pair;
      event.packet.ingress = none;
      event.packet.egress = link;
    }
  }
}

void Forwarding::wake(LinkId link) {
  schedule_serve<false>(link, ports_[link], wheel_.now());
}

template <bool plain>
void Forwarding::on_serve(Packet& packet, Time now) {
  const LinkId link = packet.egress;
  Port& port = ports_[link];
  if (const std::uint32_t ready = port.backlog & ~port.blocked; ready != 0 && (plain || port.up)) [[likely]] {
    if (packet.ingress == none || (!plain && (port.flushed || ready != 1U << packet.lane))) {
      packet = lanes_[plain ? link : lane_id(link, arbitrate(link, ready))].packets[0];
    }
    if constexpr (!plain) {
      port.flushed = false;
      port.turn = packet.lane;
    }
    PortLane& lane = lanes_[egress_lane<plain>(packet)];
    const bool own = packet.ingress == none;
    dequeue<plain>(packet, port, lane, now);
    if (settings_.marks && !own) {
      mark(packet, lane.queued);
    }
    const Time start = std::max(now, port.free_at);
    transmit<plain>(packet, port, start);
    if (own) {
      if (packet.probe != none) {
        probes[packet.probe].sent = start;
      }
      endpoints_.on_departure(packet.queue_pair, start);
    }
  }
  port.serve_pending = false;
  schedule_serve<plain>(link, port, now);
}

void Forwarding::mark(Packet& packet, std::int64_t depth) {
  const catalog::EcnSpec::Thresholds& ecn = settings_.ecn;
  const std::int64_t excess = depth - ecn.kmin.count();
  if (excess > 0 && !packet.marked &&
      (depth > ecn.kmax.count() || marking_.uniform() * (ecn.kmax - ecn.kmin).real() < ecn.pmax * excess)) {
    packet.marked = true;
    ++statistics.counts.ports[packet.egress].marks;
  }
}

template <bool plain>
void Forwarding::transmit(const Packet& packet, Port& port, Time start) {
  Packet& sent = put_on_wire<plain>(packet, port, start);
  ++statistics.counts.packet_hops;
  if (flow_control_ == FlowControl::credits) {
    if (const int classes = settings_.spec.traffic_classes;
        !plain && port.dateline && sent.lane + classes < settings_.lanes) {
      sent.lane += classes;
    }
    exchange_credits(packet);
  }
  if (!plain && notes_transmissions_) [[unlikely]] {
    note_transmission(packet, start);
  }
}

void Forwarding::note_transmission(const Packet& packet, Time start) {
  if (settings_.counts_payload) {
    statistics.counts.ports[packet.egress].payload +=
        packet.size - settings_.header - (packet.first ? settings_.first_header : 0);
  }
  if (packet.ingress != none && settings_.needs.telemetry > Bytes{}) {
    const Port& port = ports_[packet.egress];
    probes[packet.probe].hops.push_back({start, Bytes{port.sent}, Bytes{port.queued},
                                         Rate::from_bytes_per_s(1e12 / port.picoseconds_per_byte)});
  }
}

/// It looks one step ahead, so that the port which the packet needs next can be fetched before it arrives.
template <bool plain>
Packet& Forwarding::put_on_wire(const Packet& packet, Port& port, Time start) {
  port.free_at = start + port.time_to_send(packet.size);
  port.sent += packet.size;
  Event& event = wheel_.add(port.free_at + port.latency);
  Packet& sent = event.packet = packet;
  sent.ingress = egress_lane<plain>(packet);
  bool last = port.to_nic;
  if (!packet.spread) {
    const LinkId next = router.next_step(packet);
    last = next == Router::arrived;
    sent.egress = std::max(next, 0);
    sent.step = packet.step + 1;
  }
  event.kind = static_cast<Event::Kind>(Event::arrival + static_cast<int>(last));
  return sent;
}

void Forwarding::drop(const Packet& packet, LinkId link) {
  if (packet.kind == Packet::Kind::data) {
    ++statistics.counts.ports[link].drops;
    if (flow_control_ == FlowControl::credits) {
      return_credits(packet.ingress, packet.size);
    }
  }
  probes.remove(packet);
}

/// Headers go ahead of data, but leave it a quarter of the port. Otherwise a large incast would fill the link
/// with nothing else.
void Forwarding::trim(Packet packet) {
  constexpr double headers_share = 0.75;
  const LinkId link = packet.egress;
  const Port& port = ports_[link];
  ++statistics.counts.ports[link].trims;
  packet.kind = Packet::Kind::trimmed;
  packet.size = static_cast<std::uint16_t>(settings_.ack_size);
  packet.marked |= !port.to_nic; // No other way avoids the last hop, so its entropy is not to blame.
  const Time start = std::max(next_header_at_[link], wheel_.now());
  next_header_at_[link] = start + port.time_to_send(packet.size) * (1 / headers_share);
  wheel_.push(start, Event::header, link).packet = packet;
}

void Forwarding::flush(LaneId lane) {
  Port& port = ports_[link_of(lane)];
  PortLane& queue = lanes_[lane];
  port.flushed = true;
  std::vector<Packet> unsent; // A sender keeps its packet until the port can take it.
  while (!queue.packets.empty()) {
    const Packet packet = queue.packets[0];
    dequeue<false>(packet, port, queue, wheel_.now());
    if (packet.ingress == none) {
      unsent.push_back(packet);
    } else {
      drop(packet, packet.egress);
    }
  }
  for (const Packet& packet : unsent) {
    queue_at_sender(queue.packets.push() = packet, queue);
  }
}

void Forwarding::on_link_changed(LinkId link) {
  constexpr double slowest = 1e12; // Picoseconds a byte; it keeps a packet's time from overflowing.
  Port& port = ports_[link];
  const topology::Graph& graph = topology_.graph();
  links_down_ += static_cast<int>(port.up) - static_cast<int>(graph.alive(link));
  port.up = graph.alive(link);
  if (port.up) {
    port.picoseconds_per_byte =
        std::min(1e12 / (graph.link(link).rate.bytes_per_s() * graph.health(link)), slowest);
    wake(link);
  } else {
    for (int lane = 0; lane < settings_.lanes; ++lane) {
      flush(lane_id(link, lane));
    }
  }
}

PortCounts Forwarding::counts_of(LinkId link, Time now) const {
  PortCounts counts = statistics.counts.ports[link];
  counts.bytes = ports_[link].sent;
  for (std::uint32_t lanes = ports_[link].blocked; lanes != 0; lanes &= lanes - 1) {
    counts.blocked_s += (now - pauses_[lane_id(link, std::countr_zero(lanes))].since).seconds();
  }
  return counts;
}

Counts Forwarding::counts() const {
  Counts counts = statistics.counts;
  for (LinkId link = 0; link < std::ssize(ports_); ++link) {
    counts.ports[link] = counts_of(link, wheel_.now());
  }
  return counts;
}

} // namespace rackcast::network::packet
