#include "models/workload/shortcuts/collisions.h"

#include "models/topology/link_role.h"
#include "models/topology/path_builder.h"

#include <boost/pending/disjoint_sets.hpp>

#include <algorithm>
#include <map>

namespace rackcast::workload {
namespace {

/// The part of each link between switches that the group's largest call would take, if those links never held
/// it back.
std::vector<topology::LinkShare> demands_of(const RankGroup& group, const Topology& topology,
                                            topology::LinkSum& sum) {
  if (group.plans.empty()) {
    return {};
  }
  const collective::CollectivePlan& largest =
      *std::ranges::max_element(group.plans, {}, &collective::CollectivePlan::delivered_bytes);
  double seconds = 0;
  for (const collective::Lane& lane : largest.lanes) {
    seconds = std::max(seconds, lane.bytes / lane.cap.bytes_per_s());
    for (const auto& [link, weight] : lane.path->links) {
      if (topology.on_fabric(link)) {
        sum.add(link, weight * lane.bytes / topology.capacity(link).bytes_per_s());
      }
    }
  }
  std::vector<topology::LinkShare> demands = sum.take();
  std::erase_if(demands, [&](const topology::LinkShare& busy) {
    const bool is_own = !joins_switches(topology, busy.link);
    seconds = is_own ? std::max(seconds, busy.weight) : seconds;
    return is_own || busy.weight == 0;
  });
  for (topology::LinkShare& demand : demands) {
    demand.weight /= seconds;
  }
  return demands;
}

float heaviest_load(const RankGroup& pair, const std::vector<float>& loads) {
  float heaviest = 1;
  for (const collective::CollectivePlan& plan : pair.plans) {
    for (const collective::Lane& lane : plan.lanes) {
      for (const topology::LinkShare& share : lane.path->links) {
        heaviest = std::max(heaviest, loads[share.link]);
      }
    }
  }
  return heaviest;
}

/// By group, how many times as long its calls take. It is 1 for all but pairs.
std::vector<float> slowdowns_in_step(const RankMap& rank_map, const Topology& topology) {
  const std::vector<RankGroup>& groups = rank_map.groups();
  std::vector<float> loads(topology.link_count());
  topology::LinkSum sum;
  // Pairs whose first members use one slot of one program make their calls at the same point of it.
  std::map<std::pair<int, Slot>, std::vector<GroupId>> waves;
  for (GroupId id = 0; id < std::ssize(groups); ++id) {
    if (const RankGroup::Member& first = groups[id].members.front(); is_pair(groups[id])) {
      waves[{rank_map.ranks()[first.rank].program, first.slot}].push_back(id);
      continue;
    }
    for (const auto& [link, demand] : demands_of(groups[id], topology, sum)) {
      loads[link] += static_cast<float>(demand);
    }
  }
  std::vector<float> slowdowns(groups.size(), 1);
  std::vector<std::pair<LinkId, float>> earlier_loads;
  for (const auto& [point, wave] : waves) {
    for (const GroupId id : wave) {
      for (const auto& [link, demand] : demands_of(groups[id], topology, sum)) {
        earlier_loads.emplace_back(link, loads[link]);
        loads[link] += static_cast<float>(demand);
      }
    }
    for (const GroupId id : wave) {
      slowdowns[id] = heaviest_load(groups[id], loads);
    }
    for (; !earlier_loads.empty(); earlier_loads.pop_back()) {
      loads[earlier_loads.back().first] = earlier_loads.back().second;
    }
  }
  return slowdowns;
}

} // namespace

std::vector<Replica> find_replicas(const RankMap& rank_map, const Topology& topology) {
  const std::vector<RankGroup>& groups = rank_map.groups();
  boost::disjoint_sets_with_storage<> tied(rank_map.ranks().size());
  for (const RankGroup& group : groups) {
    if (is_pair(group) || group.stays_off_fabric(topology)) {
      for (const RankGroup::Member& member : group.members) {
        tied.union_set(member.rank, group.members.front().rank);
      }
    }
  }
  std::vector<Replica> pairs(rank_map.ranks().size());
  for (GroupId id = 0; id < std::ssize(groups); ++id) {
    if (is_pair(groups[id])) {
      pairs[tied.find_set(groups[id].members.front().rank)].push_back(id);
    }
  }
  std::erase_if(pairs, [](const Replica& own) { return own.empty(); });
  return pairs;
}

std::vector<double> excess_in_step(const RankMap& rank_map, std::span<const Replica> replicas,
                                   const FoldedRanks& folded, const Topology& topology) {
  const std::vector<float> slowdowns = slowdowns_in_step(rank_map, topology);
  std::vector<double> excess(folded.rank_map.groups().size());
  std::vector<double> worst_total(excess.size());
  for (const Replica& pairs : replicas) {
    // A stage goes on when the slowest of its pairs has ended.
    std::map<GroupId, double> own;
    for (const GroupId pair : pairs) {
      double& slowest = own[folded.group_of[pair]];
      slowest = std::max(slowest, slowdowns[pair] - 1.0);
    }
    double total = 0;
    for (const auto& [group, slowest] : own) {
      total += slowest;
    }
    for (const auto& [group, slowest] : own) {
      if (total > worst_total[group]) {
        worst_total[group] = total;
        excess[group] = slowest;
      }
    }
  }
  return excess;
}

} // namespace rackcast::workload
