#include "models/workload/graph/rank_map.h"

#include "sim/hash.h"

#include <algorithm>

namespace rackcast::workload {
namespace {

template <class Item>
void add_once(std::vector<Item>& items, const Item& item) {
  if (std::ranges::find(items, item) == items.end()) {
    items.push_back(item);
  }
}

/// By program, then by slot.
std::vector<std::vector<std::vector<int>>> calls_made(const Script& script) {
  std::vector<std::vector<std::vector<int>>> calls;
  for (const Program& program : script.programs) {
    auto& by_slot = calls.emplace_back(script.slot_names.size());
    for (const int block : program.blocks) {
      for (const Op& op : script.blocks[block]) {
        if (op.kind == Op::Kind::collective) {
          add_once(by_slot[op.target], op.index);
        }
      }
    }
  }
  return calls;
}

} // namespace

void unload_if_tiny(collective::CollectivePlan& plan) {
  constexpr Bytes one_number{8};
  if (plan.call.size <= one_number) {
    plan.floor = std::max(plan.floor, plan.tail);
    plan.lanes.clear();
  }
}

std::size_t RankGroup::position_of(int call) const {
  return std::ranges::find(calls, call) - calls.begin();
}

std::vector<const topology::Path*> RankGroup::paths() const {
  std::vector<const topology::Path*> all;
  for (const collective::CollectivePlan& plan : plans) {
    for (const collective::Lane& lane : plan.lanes) {
      add_once(all, lane.path.get());
    }
  }
  return all;
}

bool RankGroup::stays_off_fabric(const Topology& topology) const {
  const auto on_fabric = [&topology](const topology::LinkShare& share) {
    return topology.on_fabric(share.link);
  };
  const std::vector<const topology::Path*> all = paths();
  return !all.empty() && std::ranges::none_of(all, [&](const topology::Path* path) {
    return std::ranges::any_of(path->links, on_fabric);
  });
}

std::uint64_t timing_hash(const collective::CollectivePlan& plan) {
  return hash_of(plan.launch.picoseconds(), plan.floor.picoseconds(), plan.tail.picoseconds(), plan.load.sms,
                 plan.load.hbm_bytes_per_s);
}

std::uint64_t timing_hash(const collective::Lane& lane) {
  return hash_of(lane.bytes, lane.cap.bytes_per_s());
}

RankMap::RankMap(std::vector<Rank> ranks, std::size_t slots)
    : ranks_(std::move(ranks)), slots_(slots), memberships_(ranks_.size() * slots, no_group) {}

void RankMap::add_group(RankGroup group) {
  for (const RankGroup::Member& member : group.members) {
    memberships_[member.rank * slots_ + member.slot] = static_cast<GroupId>(groups_.size());
  }
  groups_.push_back(std::move(group));
}

void RankMap::add_group(Slot slot, std::span<const RankId> members) {
  RankGroup group;
  group.members.reserve(members.size());
  for (const RankId rank : members) {
    group.members.push_back({rank, slot});
  }
  add_group(std::move(group));
}

void RankMap::plan_groups(const Script& script, const collective::Nccl& nccl, std::uint64_t salt,
                          const Engine& engine, collective::Purpose (*purpose_of)(Slot)) {
  const auto made = calls_made(script);
  std::vector<GpuId> gpus;
  std::vector<collective::CollectiveCall> calls;
  for (RankGroup& group : groups_) {
    engine.poll();
    gpus.clear();
    for (const RankGroup::Member& member : group.members) {
      gpus.push_back(ranks_[member.rank].gpu);
      for (const int call : made[ranks_[member.rank].program][member.slot]) {
        add_once(group.calls, call);
      }
    }
    calls.clear();
    for (const int call : group.calls) {
      calls.push_back(script.calls[call]);
    }
    if (!calls.empty()) {
      const Slot slot = group.members[0].slot;
      group.plans = nccl.plan(gpus, hash_of(salt, slot, gpus[0]), calls,
                              purpose_of != nullptr ? purpose_of(slot) : collective::Purpose::other);
    }
    for (collective::CollectivePlan& plan : group.plans) {
      unload_if_tiny(plan);
      if (!nccl.on_packets()) {
        plan.group.reset(); // Only packets need it, and a large job has millions.
      }
    }
  }
}

} // namespace rackcast::workload
