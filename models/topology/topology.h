#pragma once

#include "models/catalog/gpu_spec.h"
#include "models/topology/path.h"

namespace rackcast {

/// One cluster as built: GPUs, NVLink, PCIe, NICs and switches, joined by directed links.
class Topology {
public:
  [[nodiscard]] const GpuSpec& gpu() const;
  [[nodiscard]] int gpu_count() const;
  [[nodiscard]] int gpus_per_node() const;
  [[nodiscard]] int node_of(GpuId gpu) const;
  /// GPUs with the same domain reach each other without the fabric: a node, or an NVL72 rack.
  [[nodiscard]] int domain_of(GpuId gpu) const;
  [[nodiscard]] int gpus_per_domain() const;

  /// Every LinkId that a path can name is below this.
  [[nodiscard]] int link_count() const;
  /// The payload rate that the link carries now.
  [[nodiscard]] Rate capacity(LinkId link) const;
  /// Whether it has a NIC's port or a fabric switch at an end.
  [[nodiscard]] bool on_fabric(LinkId link) const;
  /// Whether a fault changes this link, or any link, after the run has begun.
  [[nodiscard]] bool will_change(LinkId link) const;
  [[nodiscard]] bool will_change() const;
};

} // namespace rackcast
