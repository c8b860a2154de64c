#pragma once

#include "models/topology/link_role.h"
#include "sim/paged_table.h"

#include <algorithm>

namespace rackcast::network {

inline bool has_private_slots(const catalog::NodeSpec& node) {
  return node.interior == catalog::Interior::nvswitch && node.gpudirect_rdma && node.nics == node.gpus &&
         node.pcie_switches == node.gpus && node.nic_gpus.empty();
}

/// The roles of the links in use, in a byte each.
class LinkRoles {
public:
  /// Sees the links as they are now; make another after a fault.
  explicit LinkRoles(const Topology& topology) : topology_(&topology) {
    for (const topology::NumberedPool& pool : topology.pools()) {
      private_slots_ = private_slots_ && has_private_slots(*pool.node);
      fastest_nic_ = std::max(fastest_nic_, topology.nic_rate(pool));
    }
  }

  topology::LinkRole of(LinkId link) {
    const Kind kind = kind_of(link);
    return kind == Kind::switch_port ? topology::LinkRole::switch_port
           : kind == Kind::nic_port  ? topology::LinkRole::nic_port
                                     : topology::LinkRole::off_fabric;
  }

  /// Leaves out the PCIe links that can never hold a transfer back, which are four of the ten on a route
  /// between two DGXs. Where each GPU has a NIC and a PCIe switch to itself, and NVSwitches for its
  /// neighbours, whatever crosses those links also crosses that NIC's port; so they matter only if they are
  /// slower than it. The result is valid until the next call.
  std::span<const topology::LinkShare> limiting(std::span<const topology::LinkShare> links) {
    if (!private_slots_) {
      return links;
    }
    kept_.resize(std::max(kept_.size(), links.size()));
    std::size_t count = 0;
    bool crosses_fabric = false;
    const std::span<const Rate> capacities = topology_->graph().capacities();
    for (const topology::LinkShare& share : links) {
      __builtin_prefetch(&capacities[share.link]); // The solver reads it next.
      const Kind kind = kind_of(share.link);
      crosses_fabric = crosses_fabric || kind >= Kind::nic_port;
      kept_[count] = share;
      count += kind == Kind::behind_nic ? 0 : 1;
    }
    return crosses_fabric ? std::span{kept_}.first(count) : links;
  }

private:
  enum class Kind : std::uint8_t { unknown, behind_nic, other_off_fabric, nic_port, switch_port };

  [[gnu::always_inline]] Kind kind_of(LinkId link) {
    Kind& kind = kinds_[link];
    if (kind == Kind::unknown) [[unlikely]] {
      kind = look_up(link);
    }
    return kind;
  }

  [[nodiscard, gnu::noinline]] Kind look_up(LinkId link) const {
    if (const topology::LinkRole role = role_of(*topology_, link); role != topology::LinkRole::off_fabric) {
      return role == topology::LinkRole::nic_port ? Kind::nic_port : Kind::switch_port;
    }
    const bool pcie = topology_->graph().typical(link).kind == topology::LinkKind::pcie;
    return pcie && topology_->capacity(link) >= fastest_nic_ ? Kind::behind_nic : Kind::other_off_fabric;
  }

  const Topology* topology_;
  /// Whether every pool has them.
  bool private_slots_ = true;
  Rate fastest_nic_;
  PagedTable<Kind> kinds_;
  std::vector<topology::LinkShare> kept_;
};

} // namespace rackcast::network
