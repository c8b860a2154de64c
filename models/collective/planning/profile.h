#pragma once

#include "models/collective/algorithms/algorithm.h"
#include "models/collective/planning/group.h"
#include "models/collective/planning/timing.h"

namespace rackcast::collective {

struct ThreadBlocks;

/// One algorithm's schedules for one op on one layout, and what they ask of the hardware.
class Profile {
public:
  /// Any group of the layout gives the same profile. `thread_blocks` is null but for an MSCCL program. With
  /// `one_channel`, it serves only calls that take one, and leaves out the schedules of the other rails.
  Profile(const Algorithm& algorithm, CollectiveOp op, const Group& group, const ThreadBlocks* thread_blocks,
          bool one_channel);

  [[nodiscard]] const Algorithm& algorithm() const { return *algorithm_; }
  [[nodiscard]] const std::shared_ptr<const std::vector<Schedule>>& schedules() const { return schedules_; }
  [[nodiscard]] int schedule_count() const { return static_cast<int>(schedules_->size()); }
  [[nodiscard]] bool uses_nvswitch() const { return hops_.nvswitch > 0; }
  /// For each byte of the call, over all ranks.
  [[nodiscard]] double delivered() const { return delivered_; }

  /// The links' latency along the critical path.
  [[nodiscard]] Time wire_latency(const Group& group) const;
  [[nodiscard]] CallDemand demand(const TunedCall& call, int channels, Time wire) const;
  /// One for each set of channels that take the same links, weighted for the bytes of one channel.
  [[nodiscard]] std::vector<topology::Path> paths(const Group& group, int channels) const;

private:
  void measure_ports(const Group& group);
  void measure_ranks(const Group& group);
  void find_critical_path(const Group& group);

  const Algorithm* algorithm_;
  const ThreadBlocks* thread_blocks_;
  std::shared_ptr<const std::vector<Schedule>> schedules_;
  /// Entry k is for one byte on each of the first k schedules.
  std::vector<PortSeconds> ports_;
  /// For each byte of a channel: what the busiest SM moves, and the busiest connection across the fabric.
  double work_ = 0;
  double sent_across_ = 0;
  double delivered_ = 0;
  /// Edges of the first schedule.
  std::vector<int> critical_path_;
  Hops hops_;
};

} // namespace rackcast::collective
