#pragma once

#include "models/network/packet/nics.h"

#include <map>

namespace rackcast::network::packet {

/// Reads the ports' counters and the flows' progress into their histories, once in each interval, so that a
/// packet costs nothing. Times are on the run's clock.
class Sampler {
public:
  Sampler(Nics& nics, const Topology& topology, const Settings& settings);

  /// Before the events at `now`, none of which has been passed over.
  void advance(Time now) {
    if (now >= due_) [[unlikely]] {
      sample(now);
    }
  }
  /// Takes what the ports have done since they were last read.
  void read_ports(Time now);

  /// `id` names a transfer of `bytes` that has just been posted, and has its queue pair in each plane to
  /// itself.
  void follow(std::int32_t id, QueuePairId queue_pair, std::int64_t bytes, RateHistory& history, Time now);
  void finish(std::int32_t id, Time now);
  /// Also just before each skip, and after it.
  void read_flows(Time now, bool after_skip = false);

private:
  struct PortReading {
    LinkId link = 0;
    bool blocked = false;
    double bytes = 0;
    double blocked_s = 0;
    double marks = 0;
  };
  struct Flow {
    QueuePairId queue_pair = none;
    RateHistory* history = nullptr;
    /// The bytes not yet entered, and since when.
    std::int64_t left = 0;
    Time since;
  };

  [[gnu::noinline]] void sample(Time now);
  [[nodiscard]] std::int64_t packets_to_come(const Flow& flow) const;

  Nics& nics_;
  int mtu_;
  int planes_;
  std::vector<PortReading> ports_;
  /// When the ports were last read, and how far the packets' clock was behind then.
  Time ports_read_;
  Time behind_;
  std::map<std::int32_t, Flow> flows_;
  Time ports_due_;
  Time flows_due_ = Time::horizon();
  Time due_;
};

} // namespace rackcast::network::packet
