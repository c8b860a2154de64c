#include "models/scenario/gpu_offers.h"

#include <fmt/core.h>

namespace rackcast::scenario {

std::shared_ptr<GpuOffers::OpenNodes> GpuOffers::nodes_for(const std::string& job, const Placement& placement,
                                                           const Room& room) {
  const auto groups = [this]() -> const topology::NodeGroups& {
    return groups_ ? *groups_ : groups_.emplace(group_nodes(*topology_, {0, topology_->node_count()}));
  };
  const auto make = [&] {
    return std::make_shared<OpenNodes>(
        OpenNodes{placement.node_order(*topology_, groups, {seed_, job + "/placement"})});
  };
  if (placement.policy.orders_at_random || !room.kind) {
    return make();
  }
  std::string key = fmt::format("{} in pool {}", placement.policy.name,
                                placement.pool ? topology_->pool_named(*placement.pool, "pool").index : -1);
  if (placement.nodes) {
    key += " on nodes";
    for (const auto& [range, position] : *placement.nodes) {
      key += fmt::format(" {}-{}", range.first, range.last);
    }
  }
  key += " for " + *room.kind;
  // Each may list all the cluster's nodes.
  if (constexpr std::size_t most_shared = 256; shared_.size() > most_shared) {
    shared_.clear();
  }
  std::shared_ptr<OpenNodes>& nodes = shared_[key];
  return nodes ? nodes : nodes = make();
}

workload::GpuOffer GpuOffers::to(const std::string& job, const Placement& placement, Room room) {
  if (placement.gpus) {
    return workload::GpuOffer{placement.named_gpus(*topology_)};
  }
  placement.check(*topology_);
  const std::shared_ptr<OpenNodes> nodes = nodes_for(job, placement, room);
  return workload::GpuOffer{[topology = topology_, nodes, next = nodes->open.begin(),
                             has_room = std::move(room.has),
                             most = placement.gpus_per_node](std::vector<GpuId>& offered) mutable {
    if (next == nodes->open.end()) {
      if (nodes->seen == nodes->order.size()) {
        return false;
      }
      next = nodes->open.insert(next, nodes->order[nodes->seen++]);
    }
    const topology::IdRange held = topology->gpus_of_node(*next);
    int found = 0;
    for (GpuId gpu = held.first; gpu < held.end() && found < most.value_or(held.count); ++gpu) {
      if (has_room(gpu)) {
        offered.push_back(gpu);
        ++found;
      }
    }
    next = found == 0 ? nodes->open.erase(next) : std::next(next);
    return true;
  }};
}

} // namespace rackcast::scenario
