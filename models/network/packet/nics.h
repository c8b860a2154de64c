#pragma once

#include "models/network/packet/forwarding.h"
#include "models/network/packet/queue_pair.h"

#include <unordered_map>

namespace rackcast::network::packet {

/// The part of a message that a NIC has taken back, to send in other planes.
struct Recalled {
  Callback delivered;
  std::int64_t bytes = 0;
};

/// The transport of every NIC: segmentation, pacing, acknowledgement and recovery.
class Nics final : public Endpoints {
public:
  Nics(const Topology& topology, const Settings& settings, std::uint64_t seed, EventWheel& wheel);

  /// The queue pair between these ends, which is made on first use and then kept.
  QueuePairId connect(const Ends& ends);
  /// The same without making one; else `none`.
  [[nodiscard]] QueuePairId find(const Ends& ends) const {
    const auto found = ids_.find(ends);
    return found != ids_.end() ? found->second : none;
  }
  void post(QueuePairId id, std::int64_t bytes, Rate cap, double credit, Callback delivered);

  // In stripes.cpp.
  /// Takes back what is not yet sent, but for the last packet of each message.
  std::vector<Recalled> recall_unsent(QueuePairId id);
  /// Takes back all that has not arrived in order. Those messages will not be `delivered`.
  std::vector<Recalled> abandon(QueuePairId id);

  [[gnu::flatten]] void on_pace(QueuePairId id);
  /// Throws CannotFinish, with the cause, once a queue pair has used its retries.
  void on_timeout(QueuePairId id);
  void on_gap_timer(QueuePairId id);
  void on_ack_timer(QueuePairId id);
  void on_loss_timer(QueuePairId id);

  [[nodiscard]] std::span<QueuePair> queue_pairs() { return queue_pairs_; }

  Forwarding fabric;

private:
  struct HashEnds {
    std::size_t operator()(const Ends& ends) const {
      return hash_of(ends.from, ends.to, ends.flow, ends.link, ends.traffic_class, ends.plane);
    }
  };

  [[gnu::noinline, gnu::flatten]] void on_departure(QueuePairId id, Time start) override;
  [[gnu::noinline, gnu::flatten]] void on_delivery(Packet& packet) override;
  void prefetch(std::span<const Packet* const> sent, std::span<const Packet* const> delivered) const override;

  // The sending side, in nics.cpp.
  [[nodiscard]] Time idle_round_trip(QueuePairId id) const;
  void try_to_send(QueuePairId id);
  void send(QueuePairId id, std::int64_t sequence, const Message& message, double window);
  [[gnu::noinline]] void on_reply(const Packet& reply);
  /// Adds where the sender stands.
  void tell_control(QueuePairId id, Feedback feedback);
  void acknowledge(QueuePair& pair, std::int64_t upto);
  void start_timer(QueuePairId id);

  // The receiving side, in receiving.cpp.
  void receive(Packet& packet);
  [[gnu::noinline]] void receive_header(Packet& packet);
  void receive_in_order(const Packet& packet);
  [[gnu::noinline]] void receive_in_any_order(const Packet& packet);
  void notify_congestion(QueuePairId id, bool marked);
  [[gnu::noinline]] void reply(QueuePairId id, Packet::Kind kind, std::int64_t sequence,
                               std::int32_t probe = none, bool marked = false);
  void ask_for(QueuePairId id, SequenceRange missing);
  void watch_gaps(QueuePairId id, Time patience);

  // Selective ACKs, in selective_acks.cpp.
  [[nodiscard]] bool window_has_room(const SelectiveAcks& acks, double window) const;
  /// Enters a packet that is about to be sent, and gives it its entropy. `last` is of its message.
  [[gnu::noinline]] void track(Packet& packet, bool last, double window);
  [[gnu::noinline]] void note_arrival(Packet& packet);
  void report_arrivals(QueuePairId id, std::int32_t probe_id, bool marked);
  void on_selective_reply(const Packet& reply, Feedback& feedback);
  [[gnu::noinline]] void watch_losses(QueuePairId id);

  const Topology& topology_;
  const Settings& settings_;
  EventWheel& wheel_;
  std::vector<QueuePair> queue_pairs_;
  std::unordered_map<Ends, QueuePairId, HashEnds> ids_;
};

/// Why a queue pair has used up its retries: a dead link, a deadlock, a pause that never ends, or loss.
std::string explain_failure(QueuePairId id, const Forwarding& fabric, const Topology& topology,
                            const Settings& settings);

} // namespace rackcast::network::packet
