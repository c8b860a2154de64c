#pragma once

#include "models/topology/topology.h"
#include "sim/input/keys.h"
#include "sim/random.h"

namespace rackcast {

enum class PlacementPolicy { packed, scattered };
constexpr auto names_of(PlacementPolicy /*tag*/) {
  return std::array{"packed", "scattered"};
}

/// Where a job may run.
class Placement {
public:
  void declare(Keys& keys);
  /// A policy alone, or a mapping.
  void read(const Node& node);

  /// The GPUs on offer to the job, in rank order. Those that it names are offered even if `taken`.
  [[nodiscard]] std::vector<GpuId> offer(const Topology& topology, const std::vector<bool>& taken,
                                         Random random) const;

private:
  [[nodiscard]] std::vector<int> node_order(const Topology& topology, Random& random) const;

  PlacementPolicy policy_ = PlacementPolicy::packed;
  Node nodes_;
  Node gpus_;
  std::optional<int> gpus_per_node_;
  Node source_;
};

} // namespace rackcast
