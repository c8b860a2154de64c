#pragma once

#include "models/network/network.h"
#include "models/network/packet/nics.h"

#include <unordered_map>

namespace rackcast::network::packet {

/// An idle copy of the fabric, on a clock of its own, in which each message moves as one train of packets.
/// It has no congestion control and no pauses, so it holds only for traffic that meets neither.
class Rehearsal final : public Network {
public:
  /// With `queues`, trains wait for each other at every port. Without, only behind those of their own queue
  /// pair, which is right for traffic that is paced to fit its links.
  Rehearsal(Nics& nics, const Topology& topology, const Settings& settings, bool queues);

  /// `transfer` crosses the fabric, and has no legs off it.
  void start(const Transfer& transfer, Callback done) override;
  [[nodiscard]] Time least_packet_time(const Transfer& transfer) override;
  [[nodiscard]] std::unique_ptr<Network> idle_copy(Engine& engine) const override;

  struct Queue {
    Time free_at;
    std::int64_t peak = 0;
    /// The packets that have passed, and how many of them would be marked.
    double packets = 0;
    double marks = 0;

    [[nodiscard]] double marked_share() const { return marks / std::max(packets, 1.0); }
  };
  [[nodiscard]] const Queue& queue(LinkId link) const { return queues_[link]; }
  /// The first port to have a standing queue, and when.
  [[nodiscard]] std::optional<std::pair<LinkId, Time>> first_queue() const { return first_queue_; }

  Engine engine;

private:
  struct Sender {
    QueuePairId id = none;
    /// When its pacing lets the next packet go, and the next message.
    Time next_packet;
    Time next_message;
  };
  struct Train {
    /// The links that it has yet to cross.
    std::span<const LinkId> route;
    std::int64_t packets = 1;
    int last_size = 0;
    /// When its first packet, its last but one and its last are ready at the next port.
    Time first;
    Time last_but_one;
    Time last;
    /// The part of its latency that its packets do not spend.
    Time delay;
    Callback done;
  };

  Sender& sender_of(const topology::Path& path);
  Train set_out(const Transfer& transfer, Sender& sender, Time now) const;
  /// `free_at` is the port's. Returns when it is free again.
  Time cross(Train& train, Time free_at) const;
  Time cross_idle_ports(Train train) const;
  void on_port_reached(std::int64_t id);
  void enqueue(Train& train, bool at_switch);
  void go_on(std::int32_t id);

  Nics& nics_;
  const Topology& topology_;
  const Settings& settings_;
  /// By link. Empty without queues.
  std::vector<Queue> queues_;
  std::optional<std::pair<LinkId, Time>> first_queue_;
  std::unordered_map<QueuePairId, Sender> senders_;
  std::unordered_map<const topology::Path*, Sender*> by_path_;
  Pool<Train> trains_;
};

} // namespace rackcast::network::packet
