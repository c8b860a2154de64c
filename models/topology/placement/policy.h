#pragma once

#include "models/topology/placement/node_groups.h"
#include "sim/random.h"
#include "sim/settings/values.h"

namespace rackcast::topology {

/// The cluster as a policy sees it when the scheduler places a job.
struct PlacementView {
  const NodeGroups& groups;
  /// By node.
  std::span<const std::uint8_t> free_gpus;
  Random& random;
};

/// The groups of all the cluster's nodes, which take long to find.
using FindGroups = std::function<const NodeGroups&()>;

/// Which of the nodes that would do a job gets. It never makes a job wait. Each file NAME.cpp in policies/
/// defines `PlacementPolicy NAME_placement()`.
struct PlacementPolicy {
  std::string_view name;
  /// Puts the best of `nodes` first, for a job that finds its size from what it is offered.
  void (*order)(const Topology& topology, const FindGroups& groups, std::vector<int>& nodes, Random& random);
  /// Leaves `count` of `nodes`, which are wholly free and in rising order.
  void (*keep_whole)(const PlacementView& view, std::vector<int>& nodes, int count);
  /// One of `nodes`, which all have room, for less than a node's GPUs. `beside` is the job's last whole node.
  int (*pick_part)(const PlacementView& view, std::span<const int> nodes, std::optional<int> beside);
  /// Whether a slice joins a divided GPU before it takes a free one.
  bool packs_slices = true;
  /// Whether order() draws on `random`, and so differs from job to job.
  bool orders_at_random = false;
  /// These spare the scheduler from listing every node with room. Whether a job within one node gets the
  /// first of the fullest, if any that is in use has room; and whether wholly free nodes are taken from the
  /// first.
  bool fills_used_nodes = false;
  bool takes_first_free = false;
};

const std::vector<PlacementPolicy>& placement_policies();
/// There must be one of that name.
const PlacementPolicy& placement_policy(std::string_view name);

} // namespace rackcast::topology

template <>
struct rackcast::Value<rackcast::topology::PlacementPolicy> {
  static topology::PlacementPolicy read(const Node& node, Bounds bounds);
  static Node write(const topology::PlacementPolicy& policy) {
    return Node::scalar(std::string{policy.name});
  }
  static std::string describe(Bounds bounds);
};
