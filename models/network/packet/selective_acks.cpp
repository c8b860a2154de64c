// The part of Nics that acknowledges and repeats packets one by one, as Ultra Ethernet's transport does.
#include "models/network/packet/nics.h"

#include <algorithm>
#include <utility>

namespace rackcast::network::packet {

bool Nics::window_has_room(const SelectiveAcks& acks, double window) const {
  const std::int64_t in_flight = acks.scoreboard.in_flight();
  return in_flight == 0 || static_cast<double>(in_flight + settings_.mtu + settings_.header) <= window;
}

void Nics::track(Packet& packet, bool last, double window) {
  QueuePair& pair = queue_pairs_[packet.queue_pair];
  SelectiveAcks& acks = *pair.acks;
  acks.scoreboard.send(packet.sequence, packet.size);
  acks.probing = false;
  packet.step = acks.entropy.next();
  Probe& probe = fabric.probes[packet.probe];
  probe.entropy = packet.step;
  probe.urgent = last || packet.repeat || settings_.needs.telemetry > Bytes{} ||
                 !window_has_room(acks, window) || window < settings_.ack_every * settings_.mtu;
}

void Nics::note_arrival(Packet& packet) {
  QueuePair& pair = queue_pairs_[packet.queue_pair];
  SelectiveAcks& acks = *pair.acks;
  const Probe& probe = fabric.probes[packet.probe];
  acks.unreported.push_back({packet.sequence, probe.sent, probe.entropy});
  acks.last_arrival = wheel_.now();
  if (probe.urgent || packet.marked || std::ssize(acks.unreported) >= settings_.ack_every) {
    report_arrivals(packet.queue_pair, std::exchange(packet.probe, none), packet.marked);
  } else if (acks.unreported.size() == 1) {
    acks.ack_due = wheel_.now() + settings_.longest_round_trip;
    if (!std::exchange(pair.receiver.timer_running, true)) {
      wheel_.push(acks.ack_due, Event::late_ack, packet.queue_pair);
    }
  }
}

void Nics::on_ack_timer(QueuePairId id) {
  QueuePair& pair = queue_pairs_[id];
  const SelectiveAcks& acks = *pair.acks;
  pair.receiver.timer_running = !acks.unreported.empty() && wheel_.now() < acks.ack_due;
  if (pair.receiver.timer_running) {
    wheel_.push(acks.ack_due, Event::late_ack, id);
  } else if (!acks.unreported.empty()) {
    report_arrivals(id, fabric.probes.add(), false);
  }
}

void Nics::report_arrivals(QueuePairId id, std::int32_t probe_id, bool marked) {
  QueuePair& pair = queue_pairs_[id];
  SelectiveAcks& acks = *pair.acks;
  Probe& probe = fabric.probes[probe_id];
  // The time for which the ACK was held is no part of the round trip.
  probe.sent = acks.unreported.back().sent + (wheel_.now() - acks.last_arrival);
  probe.arrived.swap(acks.unreported);
  acks.unreported.clear();
  reply(id, Packet::Kind::ack, pair.receiver.arrivals.expected(), probe_id, marked);
}

void Nics::on_selective_reply(const Packet& reply, Feedback& feedback) {
  QueuePair& pair = queue_pairs_[reply.queue_pair];
  SelectiveAcks& acks = *pair.acks;
  const Probe& probe = fabric.probes[reply.probe];
  const bool recycles = settings_.entropy == catalog::Entropy::recycled;
  const Time now = wheel_.now();
  std::int64_t bytes = 0;
  if (reply.kind == Packet::Kind::nak) {
    feedback.kind = Feedback::Kind::trim;
    bytes = acks.scoreboard.lose({reply.sequence, probe.sent});
    if (recycles && !reply.marked) {
      acks.entropy.recycle(probe.entropy);
    }
  } else {
    for (const Transmission& arrived : probe.arrived) {
      bytes += acks.scoreboard.arrive(arrived.sequence);
      acks.clock.arrive(now, arrived.sent);
      // A marked packet is acknowledged at once, so only the last can be one.
      if (recycles && (!reply.marked || &arrived != &probe.arrived.back())) {
        acks.entropy.recycle(arrived.entropy);
      }
    }
    bytes += acks.scoreboard.arrive_before(reply.sequence);
    feedback.marked = reply.marked;
  }
  // The receiver is alive, however long one packet takes to get through.
  pair.sender.waiting_since = now;
  pair.sender.retries = 0;
  acks.clock.hear(now);
  feedback.bytes = Bytes{bytes};
  watch_losses(reply.queue_pair);
}

void Nics::watch_losses(QueuePairId id) {
  SelectiveAcks& acks = *queue_pairs_[id].acks;
  if (const std::optional<Transmission> oldest = acks.scoreboard.oldest()) {
    if (const Time due = std::max(acks.clock.deadline(oldest->sent), wheel_.now()); due < acks.loss_check) {
      acks.loss_check = due;
      wheel_.push(due, Event::loss, id);
    }
  }
}

void Nics::on_loss_timer(QueuePairId id) {
  SelectiveAcks& acks = *queue_pairs_[id].acks;
  const Time now = wheel_.now();
  if (now < acks.loss_check) { // An earlier timer has taken its place.
    return;
  }
  acks.loss_check = Time::horizon();
  for (std::optional<Transmission> oldest = acks.scoreboard.oldest();
       oldest && acks.clock.deadline(oldest->sent) <= now; oldest = acks.scoreboard.oldest()) {
    acks.probing |= !acks.clock.overtaken(oldest->sent);
    acks.clock.expire(now, oldest->sent);
    tell_control(id, {.kind = Feedback::Kind::loss, .bytes = Bytes{acks.scoreboard.lose(*oldest)}});
  }
  watch_losses(id);
  try_to_send(id);
}

} // namespace rackcast::network::packet
