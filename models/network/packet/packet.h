#pragma once

#include "models/topology/path.h"
#include "rackcast/congestion_control.h"
#include "sim/pool.h"

namespace rackcast::network::packet {

using QueuePairId = std::int32_t;
/// A port's priority or virtual lane: its link's id, with the lane's number in the low bits.
using LaneId = std::int32_t;
constexpr std::int32_t none = -1;

/// It is copied from an event to a queue and on to the next event, so that memory is read in order.
struct Packet {
  /// `trimmed` is the header of a data packet, which goes on to the receiver.
  enum class Kind : std::uint8_t { data, ack, nak, notification, trimmed };

  /// Data: its own. ACK and NAK: the first that the receiver lacks, or the one that was trimmed.
  std::int64_t sequence;
  QueuePairId queue_pair;
  /// Its place in the router's list of steps or, if `spread`, what is left of its entropy.
  std::uint32_t step;
  /// The lane that it was last sent on; none while it is with its sender.
  LaneId ingress;
  /// The link that it takes next. While a spread packet is on a link, that link; after the last link of one
  /// way, zero.
  LinkId egress;
  /// Data carries a probe to ask for an ACK, which brings it back. Under selective ACKs it always has one.
  std::int32_t probe;
  /// On the wire.
  std::uint16_t size;
  std::uint8_t lane;
  Kind kind : 3;
  bool spread : 1;
  bool marked : 1;
  /// Whether it begins a message, and so has the longer header.
  bool first : 1;
  /// Whether it has been sent before.
  bool repeat : 1;

  /// Whether it goes from the receiver to the sender.
  [[nodiscard]] bool is_reply() const { return kind != Kind::data && kind != Kind::trimmed; }
};
static_assert(sizeof(Packet) == 32);

/// One sending of a packet.
struct Transmission {
  std::int64_t sequence = 0;
  Time sent;
  std::uint32_t entropy = 0;
};

/// What only a few packets carry.
struct Probe {
  Time sent;
  std::vector<HopTelemetry> hops;
  /// On a selective NAK, the end of the missing range.
  std::int64_t missing_end = 0;

  /// Under selective ACKs. On data: its entropy, and whether its ACK must not wait for more packets.
  std::uint32_t entropy = 0;
  bool urgent = false;
  /// On an ACK: what has arrived since the last.
  std::vector<Transmission> arrived;
};

class Probes {
public:
  Probe& operator[](std::int32_t id) { return probes_[id]; }
  const Probe& operator[](std::int32_t id) const { return probes_[id]; }

  /// Invalidates references to probes.
  std::int32_t add() { return probes_.acquire(); }
  /// That of a packet whose way has ended, if it still has one.
  void remove(const Packet& packet) {
    if (packet.probe != none) {
      probes_[packet.probe].hops.clear();
      probes_.release(packet.probe);
    }
  }

private:
  Pool<Probe> probes_;
};

} // namespace rackcast::network::packet
