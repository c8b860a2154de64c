#pragma once

#include "models/topology/graph.h"
#include "models/topology/numbered_cluster.h"

namespace rackcast::topology {

/// The NVLinks that lead straight from one GPU of a node to another, in a mesh or a pair.
int direct_nvlinks(const catalog::NodeSpec& node, int a, int b);

/// The NVLink and PCIe of a pool's nodes. Those are alike, so a node's links are the first node's at an
/// offset.
class NodeInteriors {
public:
  /// The vertex of the pool's first part of each kind.
  struct Vertices {
    VertexId nic;
    VertexId nvswitch;
    VertexId pcie_switch;
    VertexId cpu;
  };

  /// Adds the pool's cables.
  NodeInteriors(Graph& graph, const NumberedPool& pool, const Vertices& first, bool overheads);

  [[nodiscard]] NicId nearest_nic(GpuId gpu) const;
  [[nodiscard]] GpuId nearest_gpu(NicId nic) const;

  /// The link from a GPU to its NVSwitches, or to a GPU of its node; `none` where there is no such link.
  static constexpr LinkId none = -1;
  [[nodiscard]] LinkId nvswitch_link(GpuId gpu) const;
  [[nodiscard]] LinkId direct_link(GpuId from, GpuId to) const;
  /// All of those that a GPU has.
  [[nodiscard]] std::vector<LinkId> nvlinks_of(GpuId gpu) const;

  /// The link from a GPU into its PCIe slot.
  [[nodiscard]] LinkId slot_link(GpuId gpu) const;

  /// The link from a GPU straight to its CPU, such as NVLink-C2C; `none` where there is no such link.
  [[nodiscard]] LinkId coherent_link(GpuId gpu) const;

  /// Appends the way between two different GPUs of one domain.
  RouteKind join(GpuId from, GpuId to, std::vector<LinkId>& links) const;
  /// Appends the way from a GPU up to its CPU.
  void climb(GpuId gpu, std::vector<LinkId>& links) const;
  /// Appends the way from a GPU out to a NIC of its node, or back in.
  void leave(GpuId gpu, NicId nic, std::vector<LinkId>& links) const;
  void enter(NicId nic, GpuId gpu, std::vector<LinkId>& links) const;

private:
  /// Where a GPU or NIC hangs in the first node's PCIe tree. The links lead towards the CPU.
  struct Slot {
    LinkId link;
    LinkId switch_link;
    int cpu;
  };

  /// A GPU's node, counted within the pool, and its place in that node.
  [[nodiscard]] int node_of(GpuId gpu) const { return (gpu - first_gpu_) / node_->gpus; }
  [[nodiscard]] int place_of(GpuId gpu) const { return (gpu - first_gpu_) % node_->gpus; }
  /// The GPU that a NIC is really plugged in beside, both by their places in a node.
  [[nodiscard]] int gpu_beside(int nic) const;
  void add_pcie(Graph& graph, int node);
  void add_nvlinks(Graph& graph, int node);
  bool join_by_nvlink(GpuId from, GpuId to, std::vector<LinkId>& links) const;
  RouteKind join_by_pcie(int node, const Slot& from, const Slot& to, bool through_host,
                         std::vector<LinkId>& links) const;

  const catalog::NodeSpec* node_;
  bool overheads_;
  GpuId first_gpu_;
  NicId first_nic_;
  Vertices first_;
  int links_per_node_ = 0;
  std::vector<Slot> gpu_slots_;
  std::vector<Slot> nic_slots_;
  std::vector<LinkId> nvswitch_links_;
  std::vector<LinkId> coherent_links_;
  /// Square tables by both ends.
  std::vector<LinkId> direct_links_;
  std::vector<LinkId> cpu_links_;
};

/// Adds all that lies short of the fabric, and returns it by pool. A GPU's vertex is its GpuId, and the NICs'
/// follow the GPUs'. `cluster` must outlive the result.
std::vector<NodeInteriors> build_interiors(Graph& graph, const NumberedCluster& cluster, bool overheads);

} // namespace rackcast::topology
