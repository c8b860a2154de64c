#include "models/network/packet/nics.h"

#include <cmath>

namespace rackcast::network::packet {
namespace {

/// Rounded down, so that pacing at the line rate leaves no gaps.
Time time_at(int size, Rate rate) {
  constexpr double longest = 1e18;
  return Time::from_picoseconds(
      static_cast<std::int64_t>(std::min(size * 1e12 / rate.bytes_per_s(), longest)));
}

/// What the sender should send next, repeats first.
std::int64_t next_to_send(Sender& sender) {
  for (; !sender.to_repeat.empty(); sender.to_repeat.pop_back()) {
    SequenceRange& range = sender.to_repeat.back();
    range.begin = std::max(range.begin, sender.acknowledged);
    if (range.begin < std::min(range.end, sender.next)) {
      return range.begin;
    }
  }
  return sender.next;
}

void go_back(Sender& sender) {
  sender.next = sender.requested = sender.acknowledged;
  sender.to_repeat.clear();
}

} // namespace

Nics::Nics(const Topology& topology, const Settings& settings, std::uint64_t seed, EventWheel& wheel)
    : fabric(topology, settings, seed, wheel, *this), topology_(topology), settings_(settings),
      wheel_(wheel) {}

QueuePairId Nics::connect(const Ends& ends) {
  const auto [found, is_new] = ids_.try_emplace(ends, static_cast<QueuePairId>(queue_pairs_.size()));
  const QueuePairId id = found->second;
  if (is_new) {
    fabric.router.add(ends);
    Sender& sender = queue_pairs_.emplace_back().sender;
    sender.port = fabric.router.links(id).front();
    sender.lane = static_cast<std::uint8_t>(ends.traffic_class);
    const Time round_trip = idle_round_trip(id);
    sender.control =
        settings_.control.make({.line_rate = topology_.graph().link(sender.port).rate,
                                .round_trip = round_trip,
                                .longest_round_trip = std::max(round_trip, settings_.longest_round_trip),
                                .packet = Bytes{settings_.mtu + settings_.header},
                                .trimming = settings_.trimming});
    if (settings_.selective_acks) {
      const catalog::TransportSpec& transport = settings_.spec.transport;
      queue_pairs_.back().acks = std::make_unique<SelectiveAcks>(
          SelectiveAcks{.entropy = EntropySource{transport.entropy_values},
                        .clock = {round_trip, transport.reorder_timeout, settings_.longest_round_trip,
                                  transport.ack_timeout}});
    }
  }
  return id;
}

Time Nics::idle_round_trip(QueuePairId id) const {
  Time total;
  for (const LinkId link : fabric.router.links(id)) {
    // At its healthy rate, since a NIC knows of no fault. The ACK may wait behind a packet on its way back.
    const topology::Link& cable = topology_.graph().link(link);
    total +=
        cable.latency + cable.latency + Bytes{2 * settings_.largest_packet + settings_.ack_size} / cable.rate;
  }
  return total;
}

void Nics::post(QueuePairId id, std::int64_t bytes, Rate cap, double credit, Callback delivered) {
  QueuePair& pair = queue_pairs_[id];
  const std::int64_t packets = std::max<std::int64_t>(ceil_div(bytes, settings_.mtu), 1);
  if (pair.idle()) {
    pair.sender.waiting_since = wheel_.now();
  }
  const auto last_payload = static_cast<int>(bytes - (packets - 1) * settings_.mtu);
  pair.messages.add(packets,
                    {.last_payload = last_payload, .cap = cap, .credit = credit, .delivered = delivered});
  start_timer(id);
  try_to_send(id);
}

void Nics::try_to_send(QueuePairId id) {
  QueuePair& pair = queue_pairs_[id];
  Sender& sender = pair.sender;
  if (sender.busy) {
    return;
  }
  const std::int64_t sequence =
      pair.acks ? pair.acks->scoreboard.next_lost().value_or(sender.next) : next_to_send(sender);
  if (sequence == pair.messages.end()) {
    return;
  }
  const Time now = wheel_.now();
  const Allowance allowance = sender.control->allowance(now);
  const std::int64_t in_flight = (sequence - sender.acknowledged) * (settings_.mtu + settings_.header);
  if (pair.acks ? !pair.acks->probing && !window_has_room(*pair.acks, allowance.window)
                : sequence == sender.next && in_flight >= allowance.window) {
    return;
  }
  const Message& message = pair.messages.sending(sequence);
  if (sequence == sender.next &&
      static_cast<double>((sequence - sender.acknowledged) * settings_.mtu) >= message.credit) {
    return;
  }
  const Time gap = std::max(time_at(sender.last_size, allowance.rate), sender.last_capped);
  Time due = sender.paced_from + gap;
  if (sequence == message.packets.begin) {
    due = std::max(due, sender.next_message_at);
  }
  sender.busy = true;
  if (due > std::max(now, fabric.ports()[sender.port].free_at)) {
    // A slow sender looks again now and then, since its rate may have risen.
    const Time look_again =
        now + std::max(50_us, Time::from_picoseconds((now - sender.paced_from).picoseconds()));
    sender.pacing = true;
    Packet& coming = wheel_.push(std::min(due, look_again), Event::pace, id).packet; // For a prefetch.
    coming.queue_pair = id;
    coming.ingress = none;
    coming.egress = sender.port;
  } else {
    sender.paced_from = due;
    send(id, sequence, message, allowance.window);
  }
}

void Nics::send(QueuePairId id, std::int64_t sequence, const Message& message, double window) {
  const bool tracked = settings_.selective_acks;
  Sender& sender = queue_pairs_[id].sender;
  const bool first = sequence == message.packets.begin;
  const bool last = sequence + 1 == message.packets.end;
  const int payload = last ? message.last_payload : settings_.mtu;
  const bool repair = sequence != sender.next;
  if (!repair) {
    ++sender.next;
  } else if (!tracked) {
    ++sender.to_repeat.back().begin;
  }
  fabric.statistics.counts.retransmits += sequence < sender.extent ? 1 : 0;
  sender.extent = std::max(sender.extent, sender.next);
  if (!sender.awaits_ack()) {
    sender.waiting_since = wheel_.now();
  }
  const bool ask =
      last || repair || tracked || std::isfinite(window) || settings_.needs.telemetry > Bytes{} ||
      sender.next - sender.requested >= settings_.ack_every ||
      static_cast<double>(4 * (sender.next - sender.requested) * settings_.mtu) >= message.credit;
  if (ask) {
    sender.requested = std::max(sender.requested, sequence + 1);
  }
  sender.last_size = std::max(payload + settings_.header + (first ? settings_.first_header : 0), 1);
  sender.last_capped = time_at(payload, message.cap);
  sender.last_began_message = first;
  const std::int32_t probe = ask ? fabric.probes.add() : none;
  fabric.send_data(id, sender.lane, [&](Packet& packet) {
    packet = Packet{.sequence = sequence,
                    .queue_pair = id,
                    .ingress = none,
                    .probe = probe,
                    .size = static_cast<std::uint16_t>(sender.last_size),
                    .lane = sender.lane,
                    .kind = Packet::Kind::data,
                    .first = first,
                    .repeat = repair};
    if (tracked) {
      track(packet, last, window);
    }
  });
}

void Nics::on_departure(QueuePairId id, Time start) {
  Sender& sender = queue_pairs_[id].sender;
  // A sender that had to wait its turn at the port may make up a few packets of that, so that it keeps its
  // rate.
  const Time slack = fabric.ports()[sender.port].time_to_send(8 * settings_.largest_packet);
  sender.paced_from = start - sender.paced_from > slack ? start : sender.paced_from;
  if (sender.last_began_message) {
    sender.next_message_at = start + settings_.message_interval;
  }
  if (settings_.selective_acks) {
    queue_pairs_[id].acks->scoreboard.depart(start, settings_.times_losses);
    watch_losses(id);
  }
  sender.control->on_sent(wheel_.now(), Bytes{sender.last_size});
  sender.busy = false;
  try_to_send(id);
}

void Nics::on_pace(QueuePairId id) {
  Sender& sender = queue_pairs_[id].sender;
  sender.busy = sender.pacing = false;
  try_to_send(id);
}

void Nics::on_delivery(Packet& packet) {
  if (packet.kind == Packet::Kind::data) {
    receive(packet);
  } else if (packet.kind == Packet::Kind::trimmed) {
    receive_header(packet);
  } else {
    on_reply(packet);
  }
  fabric.probes.remove(packet);
}

void Nics::on_reply(const Packet& reply) {
  QueuePair& pair = queue_pairs_[reply.queue_pair];
  Sender& sender = pair.sender;
  Feedback feedback{.kind = Feedback::Kind::loss};
  if (reply.kind == Packet::Kind::notification) {
    feedback.kind = Feedback::Kind::notification;
  } else if (reply.kind == Packet::Kind::ack) {
    acknowledge(pair, reply.sequence);
    feedback.kind = Feedback::Kind::ack;
    if (reply.probe != none) {
      const Probe& probe = fabric.probes[reply.probe];
      feedback.round_trip = wheel_.now() - probe.sent;
      feedback.telemetry = probe.hops;
    }
  } else if (settings_.selective && !pair.acks) {
    sender.to_repeat.insert(sender.to_repeat.begin(),
                            {reply.sequence, fabric.probes[reply.probe].missing_end});
  } else if (!settings_.selective && reply.sequence >= sender.acknowledged) {
    acknowledge(pair, reply.sequence);
    go_back(sender);
  }
  if (pair.acks && reply.kind != Packet::Kind::notification) {
    on_selective_reply(reply, feedback);
  }
  tell_control(reply.queue_pair, feedback);
  try_to_send(reply.queue_pair);
}

void Nics::tell_control(QueuePairId id, Feedback feedback) {
  const QueuePair& pair = queue_pairs_[id];
  feedback.acknowledged = pair.sender.acknowledged;
  feedback.next = pair.sender.next;
  feedback.in_flight = Bytes{pair.acks ? pair.acks->scoreboard.in_flight() : 0};
  pair.sender.control->on_feedback(wheel_.now(), feedback);
}

void Nics::acknowledge(QueuePair& pair, std::int64_t upto) {
  Sender& sender = pair.sender;
  if (upto > sender.acknowledged) {
    sender.acknowledged = upto;
    sender.next = std::max(sender.next, upto);
    sender.retries = 0;
    sender.waiting_since = wheel_.now();
    pair.messages.forget_before(upto);
  }
}

void Nics::start_timer(QueuePairId id) {
  Sender& sender = queue_pairs_[id].sender;
  if (!sender.timer_running) {
    sender.timer_running = true;
    wheel_.push(sender.waiting_since + settings_.spec.transport.ack_timeout, Event::timeout, id);
  }
}

void Nics::on_timeout(QueuePairId id) {
  const catalog::TransportSpec& transport = settings_.spec.transport;
  QueuePair& pair = queue_pairs_[id];
  Sender& sender = pair.sender;
  sender.timer_running = false;
  if (pair.idle()) {
    return;
  }
  if (wheel_.now() >= sender.waiting_since + transport.ack_timeout) {
    sender.waiting_since = wheel_.now();
    if (sender.awaits_ack() || !sender.pacing) {
      ++fabric.statistics.counts.timeouts;
      if (++sender.retries > transport.retry_limit) {
        throw CannotFinish(explain_failure(id, fabric, topology_, settings_));
      }
      if (!pair.acks) {
        go_back(sender);
      }
      tell_control(id, {.kind = Feedback::Kind::loss,
                        .bytes = Bytes{pair.acks ? pair.acks->scoreboard.lose_all() : 0}});
      try_to_send(id);
    }
  }
  start_timer(id);
}

} // namespace rackcast::network::packet
