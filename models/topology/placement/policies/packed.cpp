#include "models/topology/placement/policy.h"

#include <algorithm>

namespace rackcast::topology {

/// The first free nodes, and for a small job the fullest node that has room.
PlacementPolicy packed_placement() {
  return {.name = "packed",
          .order = [](const Topology& /*topology*/, const FindGroups& /*groups*/, std::vector<int>& /*nodes*/,
                      Random& /*random*/) {},
          .keep_whole = [](const PlacementView& /*view*/, std::vector<int>& nodes,
                           int count) { nodes.resize(count); },
          .pick_part =
              [](const PlacementView& view, std::span<const int> nodes, std::optional<int> /*beside*/) {
                return std::ranges::min(nodes, {}, [&view](int node) { return view.free_gpus[node]; });
              },
          .fills_used_nodes = true,
          .takes_first_free = true};
}

} // namespace rackcast::topology
