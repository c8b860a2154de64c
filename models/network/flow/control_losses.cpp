#include "models/network/flow/control_losses.h"

#include <algorithm>

namespace rackcast::network {

using topology::LinkRole;

bool ControlLosses::add(MaxMin::FlowId id, std::span<const topology::LinkShare> links, Rate cap) {
  if (id >= std::ssize(limits_)) {
    limits_.resize(id + 1);
  }
  const std::span<const Rate> capacities = topology_->graph().capacities();
  Limits limits{.senders = cap.bytes_per_s()};
  for (const auto& [link, weight] : links) {
    const LinkRole role = roles_->of(link);
    const double alone = capacities[link].bytes_per_s() / weight;
    limits.senders = role == LinkRole::switch_port ? limits.senders : std::min(limits.senders, alone);
    limits.fabric = role == LinkRole::off_fabric ? limits.fabric : std::min(limits.fabric, alone);
  }
  limits_[id] = limits;
  return limits.fabric < HUGE_VAL;
}

double ControlLosses::kept(MaxMin::FlowId id, bool throttled) {
  const Limits& limits = limits_[id];
  if (limits.fabric == HUGE_VAL) {
    return 1;
  }
  // How many times as fast its senders could go, and the fabric could carry it.
  double overload = limits.senders / rates_->rate(id);
  if (throttled) {
    return control_->efficiency(overload);
  }
  double slack = limits.fabric / rates_->rate(id);
  rates_->for_each_busy(id, [&](const MaxMin::BusyLink& link, double /*load*/, bool /*held*/) {
    if (!link.contested()) {
      return;
    }
    const LinkRole role = roles_->of(link.id);
    const double room = link.capacity / link.load;
    // A link off the fabric may be the receiver's, and then holds no sender back unless it is full.
    constexpr double full = 1 + 1e-6;
    if (role == LinkRole::nic_port || (role == LinkRole::off_fabric && room < full)) {
      overload = std::min(overload, room);
    }
    slack = role == LinkRole::off_fabric ? slack : std::min(slack, room);
  });
  return std::min(control_->efficiency(overload) * std::max(slack, 1.0), 1.0);
}

} // namespace rackcast::network
