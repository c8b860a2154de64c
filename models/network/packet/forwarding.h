#pragma once

#include "models/network/packet/class_arbiter.h"
#include "models/network/packet/event_wheel.h"
#include "models/network/packet/router.h"
#include "models/network/packet/statistics.h"
#include "sim/random.h"

#include <functional>
#include <map>

namespace rackcast::network::packet {

/// What sends and receives packets.
class Endpoints {
public:
  virtual ~Endpoints() = default;
  /// A data packet has begun to leave its sender, at `start`.
  virtual void on_departure(QueuePairId queue_pair, Time start) = 0;
  /// Hands over a packet that has reached the end of its route.
  virtual void on_delivery(Packet& packet) = 0;
  /// These are about to leave their senders, or to be delivered.
  virtual void prefetch(std::span<const Packet* const> sent,
                        std::span<const Packet* const> delivered) const = 0;
};

/// Every port of the fabric, and the switches between them. A packet that finds its port free costs one event
/// for the hop, and one that queues costs two. ACKs and notifications have strict priority and are never
/// paused, so they take the port's next free moment without queueing.
///
/// A hop is compiled twice. With `plain`, it leaves out what most fabrics lack: further lanes, dead links,
/// the watchdog, payload counts and telemetry. Without, it suits any fabric.
class Forwarding {
public:
  using OtherHandler = std::function<void(const Event&)>;

  Forwarding(const Topology& topology, const Settings& settings, std::uint64_t seed, EventWheel& wheel,
             Endpoints& endpoints);

  /// A sender's data waits in its port's queue, so queue pairs that each keep one packet there take turns.
  /// `fill` writes the packet there, given a Packet&.
  template <class Fill>
  void send_data(QueuePairId sender, int lane, const Fill& fill) {
    const LinkId link = router.first_link(sender);
    PortLane& queue = lanes_[lane_id(link, lane)];
    Packet& packet = queue.packets.push();
    fill(packet);
    router.launch(packet);
    queue_at_sender(packet, queue);
  }
  void send_reply(Packet packet);

  /// Runs the wheel's slot that begins at `time`, and returns the number of its events. `other` gets those
  /// that are not the fabric's.
  std::size_t run_slot(Time time, const OtherHandler& other);

  /// The NIC at the end of `link` now takes data at `share` of the link's rate, and pauses the rest.
  void slow_receiver(LinkId link, double share);
  /// Takes the link's rate from the topology.
  void on_link_changed(LinkId link);

  [[nodiscard]] LaneId lane_id(LinkId link, int lane) const { return (link << lane_bits_) + lane; }
  [[nodiscard]] LinkId link_of(LaneId lane) const { return lane >> lane_bits_; }
  [[nodiscard]] bool blocked(LaneId lane) const {
    return (ports_[link_of(lane)].blocked & bit_of(lane)) != 0;
  }
  [[nodiscard]] std::span<const Port> ports() const { return ports_; }
  [[nodiscard]] std::span<const PortLane> lanes() const { return lanes_; }
  /// Of the packets simulated so far.
  [[nodiscard]] Counts counts() const;
  /// The same of one port, with its pauses counted up to `now`.
  [[nodiscard]] PortCounts counts_of(LinkId link, Time now) const;

  Probes probes;
  Router router;
  Statistics statistics;

private:
  [[nodiscard]] int number_of(LaneId lane) const { return lane & ((1 << lane_bits_) - 1); }
  [[nodiscard]] std::uint32_t bit_of(LaneId lane) const { return 1U << number_of(lane); }

  template <bool plain>
  [[nodiscard]] static int lane_of(const Packet& packet) {
    return plain ? 0 : packet.lane;
  }
  template <bool plain>
  [[nodiscard]] LaneId egress_lane(const Packet& packet) const {
    return plain ? packet.egress : lane_id(packet.egress, packet.lane);
  }
  /// Whether the link that the packet has crossed died under it.
  template <bool plain>
  [[nodiscard]] bool cut_off(const Packet& packet) const {
    return !plain && links_down_ > 0 && !ports_[link_of(packet.ingress)].up;
  }

  template <bool plain>
  [[gnu::noinline, gnu::flatten]] std::size_t run_slot_as(Time time, const OtherHandler& other);
  [[gnu::noinline]] void handle_rare(const Event& event, const OtherHandler& other);
  template <bool plain>
  void on_arrival(Packet& packet, Time now);
  template <bool plain>
  void on_delivery(Packet& packet);
  /// `packet` is a copy of the one that was first in line when the event was added. Of a sender's own, it has
  /// only the queue pair and the links.
  template <bool plain>
  void on_serve(Packet& packet, Time now);

  // These send a packet on to its `egress`, whose port is `port`.
  template <bool plain>
  void forward_data(const Packet& packet, Time now);
  /// For any packet but data.
  template <bool plain>
  void forward_header(const Packet& packet, Time now);
  template <bool plain>
  void transmit(const Packet& packet, Port& port, Time start);
  /// Returns the packet as it will arrive.
  template <bool plain>
  Packet& put_on_wire(const Packet& packet, Port& port, Time start);
  [[gnu::noinline]] void note_transmission(const Packet& packet, Time start);
  /// For a packet that the switch has no room for.
  [[gnu::noinline]] void refuse(const Packet& packet);
  void trim(Packet packet);
  [[gnu::noinline]] void drop(const Packet& packet, LinkId link);

  /// For a packet that has just been pushed on to `lane`.
  void queue_at_sender(const Packet& packet, PortLane& lane);
  /// `packet` is a copy of the first in `lane`.
  template <bool plain>
  void dequeue(const Packet& packet, Port& port, PortLane& lane, Time now);
  /// Which of the `ready` lanes sends next.
  [[gnu::noinline]] std::uint8_t arbitrate(LinkId link, std::uint32_t ready);
  template <bool plain>
  void schedule_serve(LinkId link, Port& port, Time now);
  /// The same, after a change that may let the port send again.
  void wake(LinkId link);
  void mark(Packet& packet, std::int64_t depth);
  void flush(LaneId lane);

  // In prefetch.cpp.
  [[nodiscard]] bool outgrows_cache() const;
  [[gnu::noinline]] void prefetch_beyond_ports(std::span<const Event> events) const;

  // Flow control, in flow_control.cpp.
  bool admit(const Packet& packet, const PortLane& lane);
  void release(const Packet& packet);
  /// For `size` bytes that have left the far end of `lane`.
  void return_credits(LaneId lane, int size);
  /// For a packet that sets out: it frees room behind it, and takes room ahead.
  void exchange_credits(const Packet& packet);
  void on_pause(LaneId lane);
  void on_resume(LaneId lane);
  void on_credit(LaneId lane, std::int32_t blocks);
  void on_watchdog(LaneId lane);
  [[gnu::noinline]] void send_pause_frame(LaneId lane, Event::Kind kind);
  [[gnu::noinline]] void set_blocked(LaneId lane, bool blocked);
  void watch(LaneId lane);
  [[gnu::noinline]] void drain_slowly(const Packet& packet);

  const Topology& topology_;
  const Settings& settings_;
  EventWheel& wheel_;
  Endpoints& endpoints_;
  FlowControl flow_control_;
  /// Whether ports count payload or write telemetry.
  bool notes_transmissions_;
  int lane_bits_;
  int links_down_ = 0;
  /// Whether the hop with `plain` will do for the whole run.
  bool plain_ = false;
  std::size_t fabric_ports_ = 0;
  std::vector<Port> ports_;
  std::vector<PortLane> lanes_;
  /// By lane.
  std::vector<Credits> credits_;
  std::vector<PauseState> pauses_;
  ClassArbiter arbiter_;
  /// By port, with trimming: when it may send the next header.
  std::vector<Time> next_header_at_;
  /// By vertex.
  std::vector<SharedBuffer> buffers_;
  /// By the link that ends at each.
  std::map<LinkId, SlowReceiver> slow_receivers_;
  Random marking_;
  Random loss_;
};

} // namespace rackcast::network::packet
