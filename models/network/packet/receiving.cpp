// The part of Nics that receives data and answers it.
#include "models/network/packet/nics.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace rackcast::network::packet {

void Arrivals::add_out_of_order(std::int64_t sequence) {
  if (const auto needed = static_cast<std::size_t>(sequence - expected_ + 1); needed > ahead_.size()) {
    std::vector<bool> wider(std::bit_ceil(std::max<std::size_t>(needed, 64)));
    for (std::int64_t early = expected_; early < extent_; ++early) {
      wider[early & (wider.size() - 1)] = ahead_[place(early)];
    }
    ahead_ = std::move(wider);
  }
  ahead_[place(sequence)] = true;
  extent_ = std::max(extent_, sequence + 1);
  for (; ahead_[place(expected_)]; ++expected_) {
    ahead_[place(expected_)] = false;
  }
}

SequenceRange Arrivals::first_gap(SequenceRange range) const {
  const std::int64_t end = std::min(range.end, extent_);
  std::int64_t first = std::max(range.begin, expected_);
  while (first < end && ahead_[place(first)]) {
    ++first;
  }
  std::int64_t last = first;
  while (last < end && !ahead_[place(last)]) {
    ++last;
  }
  return {first, last};
}

void Nics::receive(Packet& packet) {
  QueuePair& pair = queue_pairs_[packet.queue_pair];
  Receiver& receiver = pair.receiver;
  if (settings_.needs.notification_interval) {
    notify_congestion(packet.queue_pair, packet.marked);
  }
  if (settings_.selective_acks) {
    receiver.arrivals.add(packet.sequence);
  } else if (settings_.selective) {
    receive_in_any_order(packet);
  } else {
    receive_in_order(packet);
  }

  const std::int64_t expected = receiver.arrivals.expected();
  while (const Message* message = pair.messages.take_delivered(expected)) {
    message->delivered();
  }
  if (settings_.selective_acks) {
    note_arrival(packet);
    return;
  }
  const bool settles_debt = receiver.owed > 0 && receiver.owed <= expected;
  if (settles_debt) {
    receiver.owed = 0;
  }
  if (packet.probe != none && packet.sequence >= expected) {
    receiver.owed = std::max(receiver.owed, packet.sequence + 1);
  }
  if (packet.probe != none || settles_debt) {
    reply(packet.queue_pair, Packet::Kind::ack, expected, std::exchange(packet.probe, none));
  }
}

void Nics::receive_header(Packet& packet) {
  if (settings_.needs.notification_interval) { // A full queue is congestion, whether or not it was marked.
    notify_congestion(packet.queue_pair, true);
  }
  reply(packet.queue_pair, Packet::Kind::nak, packet.sequence, std::exchange(packet.probe, none),
        packet.marked);
}

void Nics::receive_in_order(const Packet& packet) {
  Receiver& receiver = queue_pairs_[packet.queue_pair].receiver;
  const std::int64_t expected = receiver.arrivals.expected();
  if (packet.sequence == expected) {
    receiver.arrivals.add(expected);
    receiver.last_discarded = none;
  } else if (packet.sequence > expected) {
    // One NAK for each of the sender's passes: a number no higher than the last shows that it has gone back.
    if (receiver.last_discarded == none || packet.sequence <= receiver.last_discarded) {
      reply(packet.queue_pair, Packet::Kind::nak, expected);
    }
    receiver.last_discarded = packet.sequence;
  }
}

void Nics::receive_in_any_order(const Packet& packet) {
  Receiver& receiver = queue_pairs_[packet.queue_pair].receiver;
  if (!packet.spread && packet.sequence > receiver.arrivals.extent()) { // On one way, a gap is a loss.
    ask_for(packet.queue_pair, {receiver.arrivals.extent(), packet.sequence});
  }
  receiver.arrivals.add(packet.sequence);
  if (!receiver.timer_running) {
    watch_gaps(packet.queue_pair, settings_.reorder_timeout);
  }
}

void Nics::watch_gaps(QueuePairId id, Time patience) {
  Receiver& receiver = queue_pairs_[id].receiver;
  receiver.timer_running = receiver.arrivals.has_gaps();
  if (receiver.timer_running) {
    receiver.seen = {receiver.arrivals.expected(), receiver.arrivals.extent()};
    receiver.patience = patience;
    wheel_.push(wheel_.now() + patience, Event::gap, id);
  }
}

void Nics::on_gap_timer(QueuePairId id) {
  Receiver& receiver = queue_pairs_[id].receiver;
  for (SequenceRange gap = receiver.arrivals.first_gap(receiver.seen); gap.begin < gap.end;
       gap = receiver.arrivals.first_gap({gap.end, receiver.seen.end})) {
    ask_for(id, gap);
  }
  // Asking again and again for what is only held up would add to the queue that holds it.
  const bool stuck =
      std::exchange(receiver.overdue, receiver.arrivals.expected()) == receiver.arrivals.expected();
  const Time longer = std::min(receiver.patience + receiver.patience, settings_.spec.transport.ack_timeout);
  watch_gaps(id, std::max(stuck ? longer : Time{}, settings_.reorder_timeout));
}

void Nics::ask_for(QueuePairId id, SequenceRange missing) {
  const std::int32_t probe = fabric.probes.add();
  fabric.probes[probe].missing_end = missing.end;
  reply(id, Packet::Kind::nak, missing.begin, probe);
}

void Nics::notify_congestion(QueuePairId id, bool marked) {
  Receiver& receiver = queue_pairs_[id].receiver;
  receiver.marked |= marked;
  if (receiver.marked && wheel_.now() >= receiver.next_notification_at) {
    receiver.marked = false;
    receiver.next_notification_at = wheel_.now() + *settings_.needs.notification_interval;
    reply(id, Packet::Kind::notification, 0);
  }
}

void Nics::reply(QueuePairId id, Packet::Kind kind, std::int64_t sequence, std::int32_t probe, bool marked) {
  const int size = kind == Packet::Kind::notification ? settings_.notification_size : settings_.ack_size;
  if (probe != none) { // Its sender will read it, and may have written it long ago.
    fetch(&fabric.probes[probe]);
  }
  fabric.send_reply(Packet{.sequence = sequence,
                           .queue_pair = id,
                           .ingress = none,
                           .probe = probe,
                           .size = static_cast<std::uint16_t>(size),
                           .kind = kind,
                           .marked = marked});
}

} // namespace rackcast::network::packet
