#pragma once

#include "tools/plan/layout_problem.h"

namespace rackcast::plan {

/// The scenario with one of the nodes and one of the fabrics that the user lists.
struct WrittenCluster {
  std::string name;
  /// Without `plan` and `cluster.nodes`.
  Node document;
  /// What the user wrote for the number of nodes, if anything, and whether that was under `plan.clusters`.
  Node nodes;
  bool has_own_nodes = false;
  /// Whether the size is open if the user wrote none.
  bool open_if_absent = false;
};

/// The scenario's own cluster or its alternatives, with every list of nodes and fabrics multiplied out.
/// Throws InputError.
std::vector<WrittenCluster> list_written_clusters(const Node& scenario, const scenario::PlanGoals& goals);

/// The numbers of nodes that a plan may use: those listed, or else a range.
struct NodeCounts {
  /// Rising.
  std::vector<int> listed;
  std::optional<int> least;
  std::optional<int> most;
};

/// From a number, a list, `{min, max}`, `auto` or nothing. Throws InputError.
NodeCounts read_node_counts(const Node& nodes);

/// One kind of node on one fabric, in the sizes that a plan may give it.
struct ClusterOption {
  std::string name;
  /// The scenario on this cluster, without `plan` and with the size still to be set.
  OpenJob job;
  int gpus_per_node = 1;
  /// Numbers of nodes, rising.
  std::vector<int> sizes;
  /// Whether they are a range to search, rather than a list to try.
  bool open = false;

  [[nodiscard]] OpenJob with_nodes(int nodes) const;
  /// The tokens to train on, if the scenario says.
  [[nodiscard]] std::optional<double> tokens() const {
    return job.spec.operations ? job.spec.operations->tokens : std::nullopt;
  }
};

/// The written clusters of a plan for training. Throws InputError.
std::vector<ClusterOption> read_cluster_options(const Node& scenario, const scenario::PlanGoals& goals);

} // namespace rackcast::plan
