#include "models/topology/footprint.h"

#include "models/topology/clos.h"
#include "models/topology/graph.h"

namespace rackcast::topology {
namespace {

int cables_in_node(const catalog::NodeSpec& node) {
  const int pcie = node.gpus + *node.nics + *node.pcie_switches;
  const int among_cpus = node.cpus * (node.cpus - 1) / 2;
  const int coherent = node.host.coherent_link_rate ? node.gpus : 0;
  // The sparsest mesh is the cube, in which a GPU has four neighbours.
  const int peers = std::min(node.island_gpus() - 1, 4);
  const int nvlink = node.interior == catalog::Interior::nvswitch ? node.gpus
                     : node.interior == catalog::Interior::pcie   ? 0
                                                                  : node.gpus * peers / 2;
  return pcie + among_cpus + coherent + nvlink;
}

} // namespace

std::int64_t least_links(const catalog::ClusterSpec& cluster) {
  using enum catalog::FabricTopology;
  const catalog::FabricSpec& fabric = cluster.fabric;
  const bool one_clos =
      (fabric.topology == rail || fabric.topology == fat_tree) && cluster.sites().size() == 1;
  std::int64_t cables = cluster.nic_count();
  cables = fabric.planes * (one_clos && cables > 0 ? count_clos_cables(cluster) : cables);
  for (const catalog::NodePool& pool : cluster.pools) {
    cables += std::int64_t{pool.count} * cables_in_node(pool.node);
  }
  return 2 * cables;
}

MemoryPart memory_for_links(std::int64_t links) {
  // Half of its cable, its capacity, and its count in the ledger.
  constexpr double for_link = sizeof(Link) / 2.0 + sizeof(Rate) + sizeof(double);
  return {static_cast<double>(links) * for_link, "the cluster's links", "simulate fewer nodes"};
}

} // namespace rackcast::topology
