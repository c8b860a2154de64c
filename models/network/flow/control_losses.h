#pragma once

#include "models/network/flow/control_response.h"
#include "models/network/flow/link_roles.h"
#include "models/network/flow/max_min.h"

#include <cmath>

namespace rackcast::network {

/// What a congestion control takes from max-min rates. Its senders overshoot and fall back, so a full link
/// stands idle for part of the time, which no other flow can use.
class ControlLosses {
public:
  /// All four outlive it.
  ControlLosses(const Topology& topology, ControlResponse& control, const MaxMin& rates, LinkRoles& roles)
      : topology_(&topology), control_(&control), rates_(&rates), roles_(&roles) {}

  /// Returns whether the flow crosses the fabric.
  bool add(MaxMin::FlowId id, std::span<const topology::LinkShare> links, Rate cap);
  /// The part of its max-min rate that the flow keeps. A `throttled` one counts as on a full link, even if
  /// its cap leaves a little of that free.
  double kept(MaxMin::FlowId id, bool throttled);

private:
  /// A flow's rate alone: if no switch held it back, and if only the fabric did.
  struct Limits {
    double senders = HUGE_VAL;
    double fabric = HUGE_VAL;
  };

  const Topology* topology_;
  ControlResponse* control_;
  const MaxMin* rates_;
  LinkRoles* roles_;
  std::vector<Limits> limits_;
};

} // namespace rackcast::network
