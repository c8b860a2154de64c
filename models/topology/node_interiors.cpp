#include "models/topology/node_interiors.h"

#include "sim/arithmetic.h"

#include <algorithm>

namespace rackcast::topology {

int direct_nvlinks(const catalog::NodeSpec& node, int a, int b) {
  const int island = node.island_gpus();
  if (a == b || a / island != b / island) {
    return 0;
  }
  // Such a GPU's links are wired for a full board, however many of its GPUs a node has.
  if (constexpr int peers = catalog::largest_mesh - 1;
      node.gpu.generation.meshed && node.gpu.nvlinks >= peers) {
    return node.gpu.nvlinks / peers;
  }
  if (node.gpu.nvlinks >= island - 1) {
    return node.gpu.nvlinks / (island - 1);
  }
  // The DGX-1's hybrid cube mesh of six links a GPU, as `nvidia-smi topo -m` shows it.
  constexpr std::array<std::string_view, 8> cube{"01122000", "10210200", "12020010", "21200001",
                                                 "20000112", "02001021", "00101202", "00012120"};
  return cube[a % island][b % island] - '0';
}

namespace {

/// The fraction of a GPU's NVLink rate that leads straight to another GPU of its node.
double direct_share(const catalog::NodeSpec& node, int a, int b) {
  constexpr int cube_links = 6;
  const int links = node.gpu.nvlinks >= node.island_gpus() - 1 ? node.gpu.nvlinks : cube_links;
  return static_cast<double>(direct_nvlinks(node, a, b)) / links;
}

} // namespace

std::vector<NodeInteriors> build_interiors(Graph& graph, const NumberedCluster& cluster, bool overheads) {
  std::vector<NodeInteriors::Vertices> offsets;
  NodeInteriors::Vertices count{};
  for (const NumberedPool& pool : cluster.pools()) {
    offsets.push_back(count);
    count.nic += pool.nics.count;
    count.nvswitch += pool.node->interior == catalog::Interior::nvswitch ? pool.domains.count : 0;
    count.pcie_switch += pool.nodes.count * *pool.node->pcie_switches;
    count.cpu += pool.nodes.count * pool.node->cpus;
  }
  graph.add_vertices("gpu", cluster.gpu_count());
  const NodeInteriors::Vertices first{
      graph.add_vertices("nic", count.nic), graph.add_vertices("nvswitch", count.nvswitch),
      graph.add_vertices("pcie", count.pcie_switch), graph.add_vertices("cpu", count.cpu)};
  std::vector<NodeInteriors> interiors;
  for (const NumberedPool& pool : cluster.pools()) {
    const auto [nic, nvswitch, pcie_switch, cpu] = offsets[pool.index];
    const NodeInteriors::Vertices own{first.nic + nic, first.nvswitch + nvswitch,
                                      first.pcie_switch + pcie_switch, first.cpu + cpu};
    interiors.emplace_back(graph, pool, own, overheads);
  }
  return interiors;
}

NodeInteriors::NodeInteriors(Graph& graph, const NumberedPool& pool, const Vertices& first, bool overheads)
    : node_(pool.node), overheads_(overheads), first_gpu_(pool.gpus.first), first_nic_(pool.nics.first),
      first_(first) {
  const LinkId first_link = graph.physical_links();
  for (int index = 0; index < pool.nodes.count; ++index) {
    add_pcie(graph, index);
    add_nvlinks(graph, index);
    if (index == 0) {
      links_per_node_ = graph.physical_links() - first_link;
      // Room that stays unused is never touched, where growing would copy every cable.
      constexpr int usual_tiers = 5;
      graph.reserve_cables(first_link / 2 + static_cast<std::size_t>(pool.nodes.count) *
                                                (links_per_node_ / 2 + usual_tiers * *node_->nics + 1));
    }
  }
}

void NodeInteriors::add_pcie(Graph& graph, int node) {
  const catalog::NodeSpec& spec = *node_;
  const int switches = *spec.pcie_switches;
  const Time latency = overheads_ ? spec.pcie_latency : Time{};
  const auto cable = [&, rate = spec.pcie_rate()](VertexId from, VertexId to) {
    return graph.add_cable({from, to, rate, latency, LinkKind::pcie}, overheads_ ? spec.pcie_efficiency : 1) -
           node * links_per_node_;
  };
  const VertexId first_switch = first_.pcie_switch + node * switches;
  const VertexId first_cpu = first_.cpu + node * spec.cpus;
  const LinkId first_switch_link = graph.physical_links() - node * links_per_node_;
  for (int index = 0; index < switches; ++index) {
    cable(first_switch + index, first_cpu + index * spec.cpus / switches);
  }
  const auto plug = [&](VertexId device, int beside_gpu) -> Slot {
    if (switches == 0) {
      const int cpu = beside_gpu * spec.cpus / spec.gpus;
      return {cable(device, first_cpu + cpu), none, cpu};
    }
    const int index = beside_gpu * switches / spec.gpus;
    return {cable(device, first_switch + index), first_switch_link + 2 * index, index * spec.cpus / switches};
  };
  gpu_slots_.clear();
  for (int gpu = 0; gpu < spec.gpus; ++gpu) {
    gpu_slots_.push_back(plug(first_gpu_ + node * spec.gpus + gpu, gpu));
  }
  nic_slots_.clear();
  for (int nic = 0; nic < *spec.nics; ++nic) {
    nic_slots_.push_back(plug(first_.nic + node * *spec.nics + nic, gpu_beside(nic)));
  }
  cpu_links_.resize(static_cast<std::size_t>(spec.cpus) * spec.cpus);
  for (int a = 0; a < spec.cpus; ++a) {
    for (int b = a + 1; b < spec.cpus; ++b) {
      const Link link{first_cpu + a, first_cpu + b, *spec.cpu_link_rate, latency, LinkKind::cpu_link};
      cpu_links_[a * spec.cpus + b] = graph.add_cable(link, 1) - node * links_per_node_;
      cpu_links_[b * spec.cpus + a] = reverse(cpu_links_[a * spec.cpus + b]);
    }
  }
  coherent_links_.clear();
  for (int gpu = 0; spec.host.coherent_link_rate && gpu < spec.gpus; ++gpu) {
    const Link link{first_gpu_ + node * spec.gpus + gpu, first_cpu + gpu_slots_[gpu].cpu,
                    *spec.host.coherent_link_rate, Time{}, LinkKind::cpu_link};
    coherent_links_.push_back(graph.add_cable(link, 1) - node * links_per_node_);
  }
}

void NodeInteriors::add_nvlinks(Graph& graph, int node) {
  const catalog::NodeSpec& spec = *node_;
  const GpuId first = first_gpu_ + node * spec.gpus;
  const auto cable = [&](GpuId from, VertexId to, double share) {
    const Link link{from, to, spec.gpu.nvlink_bandwidth * share, overheads_ ? spec.nvlink_latency : Time{},
                    LinkKind::nvlink};
    return graph.add_cable(link, overheads_ ? spec.nvlink_efficiency : 1) - node * links_per_node_;
  };
  if (spec.interior == catalog::Interior::nvswitch) {
    nvswitch_links_.clear();
    for (GpuId gpu = first; gpu < first + spec.gpus; ++gpu) {
      nvswitch_links_.push_back(cable(gpu, first_.nvswitch + (gpu - first_gpu_) / spec.domain_gpus(), 1));
    }
  } else if (spec.interior != catalog::Interior::pcie) {
    direct_links_.resize(static_cast<std::size_t>(spec.gpus) * spec.gpus, none);
    for (int a = 0; a < spec.gpus; ++a) {
      for (int b = a + 1; b < spec.gpus; ++b) {
        if (const double share = direct_share(spec, a, b); share > 0) {
          direct_links_[a * spec.gpus + b] = cable(first + a, first + b, share);
          direct_links_[b * spec.gpus + a] = reverse(direct_links_[a * spec.gpus + b]);
        }
      }
    }
  }
}

NicId NodeInteriors::nearest_nic(GpuId gpu) const {
  const int nics = *node_->nics;
  const int scaled = (gpu - first_gpu_) * nics;
  return first_nic_ + (nics > node_->gpus ? ceil_div(scaled, node_->gpus) : scaled / node_->gpus);
}

GpuId NodeInteriors::nearest_gpu(NicId nic) const {
  const int nics = *node_->nics;
  const int scaled = (nic - first_nic_) * node_->gpus;
  return first_gpu_ + (nics > node_->gpus ? scaled / nics : ceil_div(scaled, nics));
}

int NodeInteriors::gpu_beside(int nic) const {
  return node_->nic_gpus.empty() ? nearest_gpu(first_nic_ + nic) - first_gpu_ : node_->nic_gpus[nic];
}

LinkId NodeInteriors::slot_link(GpuId gpu) const {
  return node_of(gpu) * links_per_node_ + gpu_slots_[place_of(gpu)].link;
}

LinkId NodeInteriors::coherent_link(GpuId gpu) const {
  return coherent_links_.empty() ? none : node_of(gpu) * links_per_node_ + coherent_links_[place_of(gpu)];
}

LinkId NodeInteriors::nvswitch_link(GpuId gpu) const {
  return nvswitch_links_.empty() ? none : node_of(gpu) * links_per_node_ + nvswitch_links_[place_of(gpu)];
}

LinkId NodeInteriors::direct_link(GpuId from, GpuId to) const {
  const LinkId link =
      direct_links_.empty() ? none : direct_links_[place_of(from) * node_->gpus + place_of(to)];
  return link == none ? none : node_of(from) * links_per_node_ + link;
}

std::vector<LinkId> NodeInteriors::nvlinks_of(GpuId gpu) const {
  std::vector<LinkId> links{nvswitch_link(gpu)};
  for (GpuId peer = 0; peer < node_->gpus && !direct_links_.empty(); ++peer) {
    links.push_back(direct_link(gpu, first_gpu_ + peer));
  }
  std::erase(links, none);
  return links;
}

bool NodeInteriors::join_by_nvlink(GpuId from, GpuId to, std::vector<LinkId>& links) const {
  if (!nvswitch_links_.empty()) {
    links.push_back(nvswitch_link(from));
    links.push_back(reverse(nvswitch_link(to)));
    return true;
  }
  if (const LinkId link = direct_link(from, to); link != none) {
    links.push_back(link);
    return true;
  }
  const int island = node_->island_gpus();
  if (node_->interior != catalog::Interior::mesh || place_of(from) / island != place_of(to) / island) {
    return false;
  }
  // In the cube mesh, relay through the GPU that faces one end from the other half. A cut-down cube may lack
  // the sender's.
  const GpuId first = from - place_of(from) % island;
  const auto facing = [first](GpuId gpu) { return first + ((gpu - first) ^ 4); };
  const GpuId relay = facing(from) < first + island ? facing(from) : facing(to);
  links.push_back(direct_link(from, relay));
  links.push_back(direct_link(relay, to));
  return true;
}

RouteKind NodeInteriors::join_by_pcie(int node, const Slot& from, const Slot& to, bool through_host,
                                      std::vector<LinkId>& links) const {
  const LinkId offset = node * links_per_node_;
  const bool switched = from.switch_link != none;
  RouteKind kind = RouteKind::pcie_switch;
  links.push_back(offset + from.link);
  if (through_host || !switched || from.switch_link != to.switch_link) {
    kind = from.cpu == to.cpu ? RouteKind::pcie_host : RouteKind::cpu_link;
    if (switched) {
      links.push_back(offset + from.switch_link);
    }
    if (kind == RouteKind::cpu_link) {
      links.push_back(offset + cpu_links_[from.cpu * node_->cpus + to.cpu]);
    }
    if (switched) {
      links.push_back(offset + reverse(to.switch_link));
    }
  }
  links.push_back(offset + reverse(to.link));
  return kind;
}

RouteKind NodeInteriors::join(GpuId from, GpuId to, std::vector<LinkId>& links) const {
  return join_by_nvlink(from, to, links) ? RouteKind::nvlink
                                         : join_by_pcie(node_of(from), gpu_slots_[place_of(from)],
                                                        gpu_slots_[place_of(to)], false, links);
}

void NodeInteriors::climb(GpuId gpu, std::vector<LinkId>& links) const {
  if (const LinkId link = coherent_link(gpu); link != none) {
    links.push_back(link);
    return;
  }
  links.push_back(slot_link(gpu));
  if (const LinkId above = gpu_slots_[place_of(gpu)].switch_link; above != none) {
    links.push_back(node_of(gpu) * links_per_node_ + above);
  }
}

void NodeInteriors::leave(GpuId gpu, NicId nic, std::vector<LinkId>& links) const {
  const int node = node_of(gpu);
  const GpuId first = first_gpu_ + node * node_->gpus;
  const int local_nic = nic - first_nic_ - node * *node_->nics;
  const Slot& slot = nic_slots_[local_nic];
  const Slot& own = gpu_slots_[gpu - first];
  const bool is_own = nic == nearest_nic(gpu) && slot.switch_link == own.switch_link && slot.cpu == own.cpu;
  if (!is_own) {
    const GpuId relay = first + gpu_beside(local_nic);
    gpu = relay != gpu && join_by_nvlink(gpu, relay, links) ? relay : gpu;
  }
  if (overheads_) {
    join_by_pcie(node, gpu_slots_[gpu - first], slot, !node_->gpudirect_rdma, links);
  }
}

void NodeInteriors::enter(NicId nic, GpuId gpu, std::vector<LinkId>& links) const {
  const auto start = std::ssize(links);
  leave(gpu, nic, links);
  std::reverse(links.begin() + start, links.end());
  std::transform(links.begin() + start, links.end(), links.begin() + start, reverse);
}

} // namespace rackcast::topology
