#pragma once

#include "models/workload/graph/environment.h"
#include "models/workload/graph/rank_map.h"

namespace rackcast::workload {

/// A rank map in which one rank, group and link stands for all that are exactly like it.
struct FoldedRanks {
  RankMap rank_map;
  /// For each rank and group of the whole rank map, the one that stands for it.
  std::vector<RankId> rank_of;
  std::vector<GroupId> group_of;
};

/// Whether the group is two ranks, such as the ends of a pipeline's messages.
inline bool is_pair(const RankGroup& group) {
  return group.members.size() == 2;
}

/// Whether pairs that differ only in their routes between switches count as alike, and then lose those links.
enum class PairRoutes { kept, dropped };

/// Finds what is alike by colour refinement: two ranks stay together only while their programs, speeds and
/// groups match, two groups while their members, plans and links do, and two links while their capacities and
/// users do. Whatever stays together keeps the same time, since max-min rates are unique, so folding loses
/// nothing while all routes are kept. A hash collision or a slow GPU splits the classes that it reaches.
/// Returns nothing where little would be saved, or where another job, a later fault, a detour or a packet
/// back end could tell ranks apart.
std::optional<FoldedRanks> fold_alike(const RankMap& rank_map, const Environment& environment,
                                      PairRoutes routes);

} // namespace rackcast::workload
