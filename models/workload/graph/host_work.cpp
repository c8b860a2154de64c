#include "models/workload/graph/host_work.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>

namespace rackcast::workload {
namespace {

/// Staging reads the page and writes a pinned buffer, which the copy engine then reads.
double memory_passes(HostRoute route) {
  return route.memory == CopyMemory::pageable ? 3 : 1;
}

Rate copy_cap(const catalog::HostSpec& host, HostRoute route, int sharers) {
  if (route.direct) {
    return Rate::unlimited();
  }
  const Rate own = route.memory == CopyMemory::pinned     ? Rate::unlimited()
                   : route.memory == CopyMemory::pageable ? host.pageable_rate
                                                          : host.migration_rate;
  return std::min(own, host.memory_bandwidth * (1 / (memory_passes(route) * sharers)));
}

/// The bytes that a plan sends through each NIC.
std::map<LinkId, double> sent_by_port(const collective::CollectivePlan& plan,
                                      const std::vector<Rate>& rates) {
  std::map<LinkId, double> sent;
  for (const collective::Lane& lane : plan.lanes) {
    for (const topology::LinkShare& share : lane.path->links) {
      if (rates[share.link] > Rate{}) {
        sent[share.link] += lane.bytes * share.weight;
      }
    }
  }
  return sent;
}

} // namespace

void SharedHosts::charge(collective::CollectivePlan& plan, int node, Part part, double seconds) {
  if ((*jobs_on_node_)[node] > 1 && seconds > 0) {
    plan.services.emplace_back(&servers_.try_emplace({node, part}, *engine_).first->second,
                               Time::from_seconds(seconds));
  }
}

void SharedHosts::charge_copy(collective::CollectivePlan& plan, const Topology& topology, GpuId gpu,
                              HostRoute route) {
  const double bytes = route.direct ? 0 : memory_passes(route) * plan.lanes.front().bytes;
  charge(plan, topology.node_of(gpu), Part::memory,
         bytes / topology.node_spec_of(gpu).host.memory_bandwidth.bytes_per_s());
}

void add_host_work(RankMap& rank_map, const Script& script, Slot slot, const Topology& topology,
                   const HostPlanner& plan) {
  std::vector<std::set<int>> calls(script.programs.size());
  for (std::size_t program = 0; program < calls.size(); ++program) {
    for (const int block : script.programs[program].blocks) {
      for (const Op& op : script.blocks[block]) {
        if (op.kind == Op::Kind::collective && op.target == slot) {
          calls[program].insert(op.index);
        }
      }
    }
  }
  std::unordered_map<int, int> sharers;
  for (const Rank& rank : rank_map.ranks()) {
    sharers[topology.node_of(rank.gpu)] += calls[rank.program].empty() ? 0 : 1;
  }
  for (RankId id = 0; id < std::ssize(rank_map.ranks()); ++id) {
    const Rank& rank = rank_map.ranks()[id];
    RankGroup group{{{id, slot}}, {calls[rank.program].begin(), calls[rank.program].end()}};
    for (const int call : group.calls) {
      group.plans.push_back(plan(rank.gpu, script.calls[call].size, sharers[topology.node_of(rank.gpu)]));
      group.plans.back().call = script.calls[call];
    }
    if (!group.calls.empty()) {
      rank_map.add_group(std::move(group));
    }
  }
}

collective::CollectivePlan plan_host_copy(const Topology& topology, GpuId gpu, Bytes size, int sharers,
                                          HostRoute route) {
  const catalog::HostSpec& host = topology.node_spec_of(gpu).host;
  collective::CollectivePlan plan{.launch = topology.overheads() ? host.copy_latency : Time{},
                                  .algorithm = "copy"};
  const Rate cap = copy_cap(host, route, sharers);
  Rate alone = cap;
  std::vector<LinkId> links;
  route.direct ? links.push_back(topology.slot_link(gpu)) : topology.route_to_host(gpu, links);
  topology::Path path;
  for (const LinkId link : links) {
    path.links.push_back({route.direction == CopyDirection::to_host ? link : topology::reverse(link), 1});
    alone = std::min(alone, topology.graph().healthy_capacity(link));
  }
  plan.lanes.push_back({std::make_shared<const topology::Path>(std::move(path)), size.real(), cap});
  // Copy engines take no SMs.
  plan.load.hbm_bytes_per_s = std::llround(alone.bytes_per_s());
  return plan;
}

void add_host_copies(RankMap& rank_map, const Script& script, Slot slot, HostRoute route,
                     const Topology& topology, SharedHosts& hosts) {
  add_host_work(rank_map, script, slot, topology, [&](GpuId gpu, Bytes size, int sharers) {
    collective::CollectivePlan plan = plan_host_copy(topology, gpu, size, sharers, route);
    hosts.charge_copy(plan, topology, gpu, route);
    return plan;
  });
}

RankMap on_virtual_functions(const RankMap& rank_map, const Topology& topology, int functions) {
  // By link: the rate of a function, and zero unless the link is a NIC's port.
  std::vector<Rate> rates(topology.link_count());
  for (NicId nic = 0; nic < topology.nic_count(); ++nic) {
    const int planes = topology.fabric().planes();
    for (int plane = 0; plane < planes; ++plane) {
      rates[topology.fabric().uplink(nic, plane)] =
          topology.nic_rate(topology.pool_of_nic(nic)) * (1.0 / functions / planes);
    }
  }
  // Groups that make the same call in the same slot make it at once, and share the function of a NIC.
  std::map<std::tuple<Slot, int, LinkId>, double> together;
  for (const RankGroup& group : rank_map.groups()) {
    for (std::size_t i = 0; i < group.plans.size(); ++i) {
      for (const auto& [port, bytes] : sent_by_port(group.plans[i], rates)) {
        together[{group.members[0].slot, group.calls[i], port}] += bytes;
      }
    }
  }
  RankMap limited{rank_map.ranks(), rank_map.slots()};
  for (RankGroup group : rank_map.groups()) {
    for (std::size_t i = 0; i < group.plans.size(); ++i) {
      collective::CollectivePlan& plan = group.plans[i];
      double seconds = 0;
      for (const auto& [port, bytes] : sent_by_port(plan, rates)) {
        seconds = std::max(seconds, together[{group.members[0].slot, group.calls[i], port}] /
                                        rates[port].bytes_per_s());
      }
      if (seconds == 0) {
        continue;
      }
      for (collective::Lane& lane : plan.lanes) {
        lane.cap =
            lane.bytes > 0 ? std::min(lane.cap, Rate::from_bytes_per_s(lane.bytes / seconds)) : lane.cap;
      }
      plan.floor = std::max(plan.floor, Time::from_seconds(seconds));
    }
    limited.add_group(std::move(group));
  }
  return limited;
}

} // namespace rackcast::workload
