#include "models/topology/placement/policy.h"

#include <algorithm>
#include <utility>

namespace rackcast::topology {
namespace {

std::vector<int> count_by_group(const NodeGroups::Level& level, std::span<const int> nodes) {
  std::vector<int> counts(level.count);
  for (const int node : nodes) {
    ++counts[level.group_of[node]];
  }
  return counts;
}

/// The group with the fewest nodes that are enough.
std::optional<int> tightest_group(std::span<const int> counts, int needed) {
  std::optional<int> best;
  for (int group = 0; group < std::ssize(counts); ++group) {
    if (counts[group] >= needed && (!best || counts[group] < counts[*best])) {
      best = group;
    }
  }
  return best;
}

/// Nodes that share a group come together, and so do those of a pool.
void order_by_group(const Topology& topology, const FindGroups& groups, std::vector<int>& nodes,
                    Random& /*random*/) {
  for (const NodeGroups::Level& level : groups().levels) {
    std::ranges::stable_sort(nodes, {}, [&level](int node) { return level.group_of[node]; });
  }
  std::ranges::stable_sort(nodes, {}, [&topology](int node) {
    return std::pair{topology.site_of(topology.gpus_of_node(node).first), topology.pool_of_node(node).index};
  });
}

void keep_nearest(const PlacementView& view, std::vector<int>& nodes, int count) {
  const std::vector<NodeGroups::Level>& levels = view.groups.levels;
  if (levels.empty()) {
    nodes.resize(count);
    return;
  }
  for (const NodeGroups::Level& level : levels) {
    if (const std::optional<int> group = tightest_group(count_by_group(level, nodes), count)) {
      std::erase_if(nodes, [&](int node) { return level.group_of[node] != *group; });
      break;
    }
  }
  std::vector<int> left = count_by_group(levels.front(), nodes);
  std::vector<int> wanted(left.size());
  while (count > 0) {
    const auto group = tightest_group(left, count).value_or(std::ranges::max_element(left) - left.begin());
    wanted[group] = std::min(count, std::exchange(left[group], 0));
    count -= wanted[group];
  }
  std::size_t kept = 0;
  for (const int node : nodes) {
    if (wanted[levels.front().group_of[node]]-- > 0) {
      nodes[kept++] = node;
    }
  }
  nodes.resize(kept);
}

int pick_nearest(const PlacementView& view, std::span<const int> nodes, std::optional<int> beside) {
  const auto distance = [&](int node) {
    return !beside ? 0 : std::ranges::count_if(view.groups.levels, [&](const NodeGroups::Level& level) {
      return level.group_of[node] != level.group_of[*beside];
    });
  };
  const int best =
      std::ranges::min(nodes, {}, [&](int node) { return std::pair{distance(node), view.free_gpus[node]}; });
  if (beside || view.free_gpus[best] < view.groups.node_gpus) {
    return best;
  }
  std::vector<int> whole{nodes.begin(), nodes.end()};
  keep_nearest(view, whole, 1);
  return whole.front();
}

} // namespace

/// Finds the smallest part of the cluster that holds the job, and within it takes as few NVLink domains or
/// leaves as it can, as Slurm's tree plugin does.
PlacementPolicy topology_aware_placement() {
  return {.name = "topology-aware",
          .order = order_by_group,
          .keep_whole = keep_nearest,
          .pick_part = pick_nearest,
          .fills_used_nodes = true};
}

} // namespace rackcast::topology
