#pragma once

#include "models/topology/topology.h"

#include <algorithm>

namespace rackcast::topology {

/// What sends on a link. Only a switch's port can be sent more than it carries.
enum class LinkRole : std::uint8_t { off_fabric, nic_port, switch_port };

inline LinkRole role_of(const Topology& topology, LinkId link) {
  if (!topology.on_fabric(link)) {
    return LinkRole::off_fabric;
  }
  const Graph& graph = topology.graph();
  const NicId nic = graph.typical(link).from - graph.link(topology.fabric().uplink(0)).from;
  return nic >= 0 && nic < topology.nic_count() ? LinkRole::nic_port : LinkRole::switch_port;
}

/// Whether routing chooses it among others, which it never does with a NIC's own link.
inline bool joins_switches(const Topology& topology, LinkId link) {
  if (!topology.on_fabric(link)) {
    return false;
  }
  const Link ends = topology.graph().typical(link);
  return std::min(ends.from, ends.to) >= topology.fabric().first_switch();
}

} // namespace rackcast::topology
