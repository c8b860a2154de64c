#pragma once

#include "models/catalog/hardware/cluster_spec.h"
#include "models/network/footprint.h"

namespace rackcast::workload {

/// What is known of a job's run before its cluster is built.
struct RunScale {
  const catalog::ClusterSpec& cluster;
  /// What its placement would offer.
  std::int64_t offered_gpus = 0;
  bool on_packets = false;
  bool exact = false;
  /// Whether it is the only job, on a fluid back end and with no faults, as most shortcuts need.
  bool undisturbed = false;

  /// How many NVLink domains so many GPUs lie in, at the least.
  [[nodiscard]] std::int64_t domains_of(std::int64_t gpus) const {
    int widest = 1;
    for (const catalog::NodePool& pool : cluster.pools) {
      widest = std::max(widest, pool.node.domain_gpus());
    }
    return (gpus + widest - 1) / widest;
  }
};

/// What simulating a job takes of this machine's memory. Each figure errs low. tools/bench/memory.py compares
/// them with measured peaks.
struct JobFootprint {
  /// That it takes from the offer.
  std::int64_t gpus = 0;
  std::vector<MemoryPart> parts;
  network::NetworkLoad network;
};

} // namespace rackcast::workload
