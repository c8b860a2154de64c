#pragma once

#include "models/workload/shortcuts/symmetry.h"

namespace rackcast::workload {

/// The pairs of one replica, which is the ranks that pairs and groups off the fabric tie together.
using Replica = std::vector<GroupId>;

std::vector<Replica> find_replicas(const RankMap& rank_map, const Topology& topology);

/// By folded group, the part by which a pair's calls would grow in the replica with the worst collisions.
/// That is if every replica made each call at the same moment, beside a call of every larger group.
std::vector<double> excess_in_step(const RankMap& rank_map, std::span<const Replica> replicas,
                                   const FoldedRanks& folded, const Topology& topology);

} // namespace rackcast::workload
