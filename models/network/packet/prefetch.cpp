// The parts of Forwarding and Nics that fetch into the cache what a batch of events will need. A large fabric
// does not fit there, and would otherwise spend most of its time waiting for memory. They treat all events
// alike, since a mispredicted branch costs more than a needless fetch.
#include "models/network/packet/nics.h"

#include <algorithm>
#include <array>

namespace rackcast::network::packet {

bool Forwarding::outgrows_cache() const {
  constexpr std::size_t cache_bytes = 512 << 10; // The second level of a server's core.
  constexpr std::size_t port_bytes = sizeof(Port) + sizeof(PortLane) + sizeof(DepthHistory);
  return fabric_ports_ * port_bytes + router.queue_pairs() * sizeof(QueuePair) > cache_bytes;
}

void Forwarding::prefetch_beyond_ports(std::span<const Event> events) const {
  std::array<const Packet*, EventWheel::batch_size> sent;
  std::array<const Packet*, EventWheel::batch_size> delivered;
  std::size_t sent_count = 0;
  std::size_t delivered_count = 0;
  for (const Event& event : events) {
    router.prefetch_step(event.packet);
    sent[sent_count] = delivered[delivered_count] = &event.packet;
    sent_count += event.packet.ingress == none ? 1 : 0;
    delivered_count += event.kind == Event::delivery ? 1 : 0;
  }
  endpoints_.prefetch(std::span{sent}.first(sent_count), std::span{delivered}.first(delivered_count));
  // By now the lanes have come, which say where their queues begin and end.
  for (const Event& event : events) {
    const PacketQueue& queue = lanes_[lane_id(event.packet.egress, event.packet.lane)].packets;
    // A switch will copy its second packet, and a sender its first.
    const std::array<std::uint32_t, 2> place{queue.size(), event.packet.ingress != none ? 1U : 0U};
    queue.prefetch(place[event.kind == Event::serve ? 1 : 0]);
  }
}

void Nics::prefetch(std::span<const Packet* const> sent, std::span<const Packet* const> delivered) const {
  const auto fetch_sender = [this](QueuePairId id) {
    fetch(&queue_pairs_[id].sender);
    fetch(&queue_pairs_[id].acks);
  };
  for (const Packet* packet : sent) {
    fetch_sender(packet->queue_pair);
    fetch(&queue_pairs_[packet->queue_pair].messages);
    fetch(&fabric.router.ends(packet->queue_pair));
  }
  for (const Packet* packet : delivered) {
    fetch(&queue_pairs_[packet->queue_pair].messages);
    fetch(&queue_pairs_[packet->queue_pair].receiver);
    if (packet->probe != none) { // It is an ACK, or asks for one.
      fetch_sender(packet->queue_pair);
      fetch(&fabric.router.ends(packet->queue_pair));
      fetch(&fabric.probes[packet->probe]);
    }
  }
  for (const Packet* packet : sent) {
    fetch(queue_pairs_[packet->queue_pair].sender.control.get());
  }
}

} // namespace rackcast::network::packet
