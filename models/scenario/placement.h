#pragma once

#include "models/topology/placement/policy.h"
#include "sim/settings/index_range.h"
#include "sim/settings/keys.h"

namespace rackcast::scenario {

/// Where a job may run.
struct Placement {
  /// Nodes or GPUs with consecutive numbers, and where they were written.
  struct Range {
    IndexRange numbers;
    Position position;
  };

  topology::PlacementPolicy policy = topology::placement_policy("packed");
  /// The name of the only pool to take nodes from.
  std::optional<std::string> pool;
  std::optional<std::vector<Range>> nodes;
  std::optional<int> gpus_per_node;
  /// In rank order. They stand in place of the fields above.
  std::optional<std::vector<Range>> gpus;
  /// As written, for positions in errors.
  Node source;

  void declare(Keys& keys);
  /// A policy alone, or a mapping.
  void read(const Node& node);

  /// Each of these throws InputError for a placement that the cluster cannot give.
  void check(const Topology& topology) const;
  /// Of a placement that has `gpus`.
  [[nodiscard]] std::vector<GpuId> named_gpus(const Topology& topology) const;
  /// Of any other, once checked: the nodes to take GPUs from, best first.
  [[nodiscard]] std::vector<int> node_order(const Topology& topology, const topology::FindGroups& groups,
                                            Random random) const;
};

} // namespace rackcast::scenario
