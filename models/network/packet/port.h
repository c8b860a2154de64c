#pragma once

#include "models/network/packet/buffers.h"
#include "models/network/packet/packet_queue.h"

namespace rackcast::network::packet {

/// The sending end of a link, with the link's id. It fills one cache line.
struct alignas(64) Port {
  Time free_at;
  Time latency;
  double picoseconds_per_byte = 0;
  /// In all its lanes.
  std::int64_t queued = 0;
  std::int64_t sent = 0;
  /// The vertex at the far end.
  topology::VertexId peer = 0;
  /// A bit for each lane that has packets, that may not send, and that the watchdog is emptying.
  std::uint32_t backlog = 0;
  std::uint32_t blocked = 0;
  std::uint32_t draining = 0;
  /// The lane that was served last.
  std::uint8_t turn = 0;
  bool serve_pending = false;
  /// Whether its queues have been emptied since that event was given its packet.
  bool flushed = false;
  bool up = true;
  bool to_nic = false;
  /// Packets move to a later lane after crossing it, which breaks the cycles of a torus or dragonfly.
  bool dateline = false;

  /// Rounded up, so that no link beats its rate.
  [[nodiscard]] Time time_to_send(int size) const {
    return Time::from_picoseconds(static_cast<std::int64_t>(size * picoseconds_per_byte + 0.999));
  }
};

/// One priority or virtual lane of a link: the queue at its near end, and its account at the far end.
struct alignas(64) PortLane {
  PacketQueue packets;
  std::int64_t queued = 0;
  Ingress ingress;
};
static_assert(sizeof(PortLane) == 64);

/// PFC at the sending end of one lane.
struct PauseState {
  /// When the latest frame arrives. Frames keep their order.
  Time last_frame;
  /// The far switch is one cause, and each pause storm another.
  int causes = 0;
  Time since;
  bool watched = false;
};

} // namespace rackcast::network::packet
