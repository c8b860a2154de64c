#include "models/topology/placement/policy.h"

namespace rackcast::topology {
namespace {

void keep_at_random(const PlacementView& view, std::vector<int>& nodes, int count) {
  for (int kept = 0; kept < count; ++kept) {
    std::swap(nodes[kept], nodes[kept + view.random.below(std::ssize(nodes) - kept)]);
  }
  nodes.resize(count);
}

} // namespace

/// Any nodes with room, at random.
PlacementPolicy scattered_placement() {
  return {
      .name = "scattered",
      .order = [](const Topology& /*topology*/, const FindGroups& /*groups*/, std::vector<int>& nodes,
                  Random& random) { random.shuffle(nodes); },
      .keep_whole = keep_at_random,
      .pick_part = [](const PlacementView& view, std::span<const int> nodes,
                      std::optional<int> /*beside*/) { return nodes[view.random.below(std::ssize(nodes))]; },
      .packs_slices = false,
      .orders_at_random = true};
}

} // namespace rackcast::topology
