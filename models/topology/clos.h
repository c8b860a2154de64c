#pragma once

#include "models/topology/numbered_cluster.h"
#include "models/topology/wiring.h"

namespace rackcast::topology {

/// A folded Clos network, with what it takes to join it to others at its top.
class ClosWiring : public Wiring {
public:
  /// The vertices of the top tier, which are the last of this network's. Each lies above every NIC.
  [[nodiscard]] virtual IdRange top() const = 0;
  /// The links from a switch to the tier above.
  [[nodiscard]] virtual std::span<const LinkId> uplinks(VertexId at) const = 0;
  /// As spread(), from a NIC to the top, and from the top to a NIC.
  virtual void spread_up(NicId from, std::vector<LinkId>& links) const = 0;
  virtual void spread_down(NicId to, std::vector<LinkId>& links) const = 0;
};

/// Of all the pools of `site.cluster`. It numbers their NICs from 0, and `nics` gives each one's number in
/// the graph.
std::unique_ptr<ClosWiring> make_open_clos(const FabricSite& site, std::span<const NicId> nics);

/// Of one plane of a cluster that has one such network. Throws BadSetting as building it would.
std::int64_t count_clos_cables(const catalog::ClusterSpec& cluster);

} // namespace rackcast::topology
