#include "models/topology/topology.h"

#include "models/topology/host_defects.h"
#include "models/topology/node_interiors.h"

#include <boost/pending/disjoint_sets.hpp>

#include <algorithm>
#include <map>
#include <stdexcept>

namespace rackcast::topology {

namespace {

catalog::ClusterSpec as_built(catalog::ClusterSpec cluster) {
  if (cluster.repair) {
    cluster.defects.clear();
    for (catalog::NodePool& pool : cluster.pools) {
      pool.node.nic_gpus.clear();
    }
  }
  return cluster;
}

bool needs_repair(const catalog::ClusterSpec& cluster) {
  return !cluster.defects.empty() || std::ranges::any_of(cluster.pools, [](const catalog::NodePool& pool) {
    return !pool.node.nic_gpus.empty();
  });
}

} // namespace

Topology::Topology(const catalog::ClusterSpec& spec, bool overheads, std::uint64_t seed)
    : NumberedCluster(as_built(spec)), was_repaired_(spec.repair && needs_repair(spec)),
      overheads_(overheads), interiors_(build_interiors(graph_, *this, overheads)),
      nic_rates_(pools().size()) {
  if (nic_count() > 0) {
    fabric_ = std::make_unique<Fabric>(graph_, cluster(), gpu_count(), overheads, seed);
    find_sites();
  }
  apply_host_defects();
  if (graph_.any_dead()) {
    replace_dead_nics();
  }
  if (graph_.any_dead() || has_long_links()) {
    classify_domains();
  }
}

const NodeInteriors& Topology::interiors_of(GpuId gpu) const {
  return interiors_[pool_of(gpu).index];
}

void Topology::apply_host_defects() {
  const HostDefects defects{*this};
  std::vector<Rate> fastest;
  for (const catalog::NodePool& pool : cluster().pools) {
    fastest.push_back(fastest_nic_beside(cluster(), pool));
  }
  for (NicId nic = 0; nic < nic_count(); ++nic) {
    const NumberedPool& pool = pool_of_nic(nic);
    const auto found = defects.nics.find(nic);
    const double share = found == defects.nics.end() ? 1 : found->second;
    for (int plane = 0; plane < fabric_->planes(); ++plane) {
      const LinkId link = fabric_->uplink(nic, plane);
      if (cluster().fabric.rate_from_nics) {
        graph_.derate(link, pool.node->nic_rate.bytes_per_s() / fastest[pool.index].bytes_per_s());
      }
      graph_.derate(link, share > 0 ? share : 1);
      // NCCL's own efficiency was measured against the port's rate, so the NIC's does not enter nic_rate().
      if (share > 0 || nic == pool.nics.first) {
        nic_rates_[pool.index] = std::max(nic_rate(pool), graph_.capacity(link) * fabric_->planes());
      }
      if (overheads_) {
        graph_.derate(link, pool.node->nic_efficiency, pool.node->nic_latency);
      }
      if (share == 0) {
        graph_.set_health(link, 0);
      }
    }
  }
  for (const auto& [gpu, share] : defects.slots) {
    graph_.set_health(interiors_of(gpu).slot_link(gpu), share);
  }
  for (const auto& [gpu, share] : defects.nvlinks) {
    for (const LinkId link : interiors_of(gpu).nvlinks_of(gpu)) {
      graph_.set_health(link, share);
    }
  }
}

void Topology::find_sites() {
  const std::vector<Tier> tiers = fabric_->tiers();
  if (tiers.back().name != Tier::between_sites) {
    return;
  }
  boost::disjoint_sets_with_storage<> joined(graph_.vertex_count());
  for (LinkId id = 0; id < graph_.physical_links(); id += 2) {
    if (const Link& link = graph_.link(id); link.kind == LinkKind::fabric && !link.is_long) {
      joined.union_set(link.from, link.to);
    }
  }
  std::map<std::size_t, int> numbers;
  for (int node = 0; node < node_count(); ++node) {
    const std::size_t part = joined.find_set(fabric_->switch_of(nics_of_node(node).first));
    node_sites_.push_back(numbers.try_emplace(part, numbers.size()).first->second);
  }
}

bool Topology::spans_sites(std::span<const GpuId> gpus) const {
  return has_long_links() &&
         std::ranges::any_of(gpus, [&](GpuId gpu) { return site_of(gpu) != site_of(gpus.front()); });
}

Time Topology::long_haul(std::span<const GpuId> gpus) const {
  if (!spans_sites(gpus)) {
    return {};
  }
  std::map<int, GpuId> ends;
  for (const GpuId gpu : gpus) {
    ends.try_emplace(site_of(gpu), gpus_of_node(node_of(gpu)).first);
  }
  Time longest;
  Route way;
  for (auto from = ends.begin(); from != ends.end(); ++from) {
    for (auto to = std::next(from); to != ends.end(); ++to) {
      route({from->second, to->second}, way);
      longest = std::max(longest, way.long_haul);
    }
  }
  return longest;
}

void Topology::replace_dead_nics() {
  const auto is_alive = [this](NicId nic) { return graph_.alive(fabric_->uplink(nic)); };
  for (NicId nic = 0; nic < nic_count(); ++nic) {
    const IdRange own = nics_of_node(node_of_nic(nic));
    // The nearest by number, and of two the one in the same pair, which shares more of its PCIe tree.
    const auto distance = [&](NicId other) {
      return std::tuple{!is_alive(other), std::abs(other - nic),
                        (other - own.first) / 2 != (nic - own.first) / 2};
    };
    NicId best = nic;
    for (NicId other = own.first; !is_alive(nic) && other < own.end(); ++other) {
      best = distance(other) < distance(best) ? other : best;
    }
    stand_ins_.push_back(best);
  }
}

void Topology::classify_domains() {
  std::vector<std::vector<int>> dead(domain_count());
  for (NicId nic = 0; nic < nic_count(); ++nic) {
    if (!nic_works(nic)) {
      const int domain = domain_of(nearest_gpu(nic));
      dead[domain].push_back(nic - nics_of_node(node_of(gpus_of_domain(domain).first)).first);
    }
  }
  for (const NumberedPool& pool : pools()) {
    std::map<std::pair<int, std::vector<int>>, int> firsts;
    for (int index = 0; index < pool.domains.count; ++index) {
      const std::vector<int>& nics = dead[pool.domains.first + index];
      const int site = site_of(gpus_of_domain(pool.domains.first + index).first);
      kinds_.push_back({firsts.try_emplace({site, nics}, index).first->second, !nics.empty()});
    }
  }
}

Topology::~Topology() = default;

GpuId Topology::first_alike(GpuId gpu) const {
  const NumberedPool& pool = pool_of(gpu);
  const int domain = kinds_.empty() ? 0 : kinds_[domain_of(gpu)].first;
  return pool.gpus.first + domain * pool.domain_gpus + (gpu - pool.gpus.first) % pool.domain_gpus;
}

Rate Topology::nvlink_rate(GpuId from, GpuId to) const {
  if (from == to || domain_of(from) != domain_of(to)) {
    return {};
  }
  const LinkId link = node_spec_of(from).interior == catalog::Interior::nvswitch
                          ? interiors_of(from).nvswitch_link(from)
                          : interiors_of(from).direct_link(from, to);
  return link == NodeInteriors::none ? Rate{} : graph_.healthy_capacity(link);
}

NicId Topology::nearest_nic(GpuId gpu) const {
  const NicId nic = interiors_of(gpu).nearest_nic(gpu);
  return stand_ins_.empty() ? nic : stand_ins_[nic];
}

GpuId Topology::nearest_gpu(NicId nic) const {
  return interiors_[pool_of_nic(nic).index].nearest_gpu(nic);
}

NicId Topology::nic_for(GpuId gpu, NicId named) const {
  return named == Connection::nearest ? nearest_nic(gpu) : stand_ins_.empty() ? named : stand_ins_[named];
}

std::optional<std::pair<NicId, NicId>> Topology::nics_of(const Connection& connection) const {
  const bool named = connection.from_nic != Connection::nearest || connection.to_nic != Connection::nearest;
  if (connection.from < 0 || connection.to < 0 ||
      (!named && domain_of(connection.from) == domain_of(connection.to))) {
    return std::nullopt;
  }
  const NicId from = nic_for(connection.from, connection.from_nic);
  const NicId to = nic_for(connection.to, connection.to_nic);
  return rail_only() ? on_one_rail(from, to) : std::pair{from, to};
}

/// As PXN does, the sender hands its data to the receiver's rail. If its node has no NIC there, the
/// receiver's node forwards instead, or both do.
std::pair<NicId, NicId> Topology::on_one_rail(NicId from, NicId to) const {
  const IdRange senders = nics_of_node(node_of_nic(from));
  const IdRange receivers = nics_of_node(node_of_nic(to));
  const int rails = std::min(senders.count, receivers.count);
  const auto works = [&](int rail) {
    return rail < rails && nic_works(senders.first + rail) && nic_works(receivers.first + rail);
  };
  const int wanted = to - receivers.first;
  int rail = works(wanted) ? wanted : from - senders.first;
  for (int step = 0; step < rails && !works(rail); ++step) {
    rail = (wanted + step) % rails;
  }
  return {senders.first + rail, receivers.first + rail};
}

void Topology::route(const Connection& connection, Route& route) const {
  constexpr std::size_t usual_most_links = 16;
  route.links.clear();
  route.links.reserve(usual_most_links);
  route.shares.clear();
  route.latency = route.long_haul = {};
  route.detour = false;
  route.fan.reset();
  if (connection.from < 0 || connection.to < 0) {
    route_to_switch(connection, route);
  } else if (const auto nics = nics_of(connection)) {
    route.kind = RouteKind::fabric;
    interiors_of(connection.from).leave(connection.from, nics->first, route.links);
    fabric_->route(nics->first, nics->second, connection.flow, route);
    interiors_of(connection.to).enter(nics->second, connection.to, route.links);
  } else {
    route.kind = connection.from == connection.to
                     ? RouteKind::same_gpu
                     : interiors_of(connection.from).join(connection.from, connection.to, route.links);
  }
  for (const LinkId id : route.links) {
    const Link& link = graph_.typical(id);
    route.latency += link.latency;
    route.long_haul += link.is_long ? link.latency : Time{};
  }
}

void Topology::route_to_host(GpuId gpu, std::vector<LinkId>& links) const {
  interiors_of(gpu).climb(gpu, links);
}

LinkId Topology::slot_link(GpuId gpu) const {
  return interiors_of(gpu).slot_link(gpu);
}

void Topology::route_to_switch(const Connection& connection, Route& route) const {
  const bool outward = connection.to < 0;
  const GpuId gpu = outward ? connection.from : connection.to;
  if (std::min(connection.from, connection.to) == Connection::nvswitch) {
    if (node_spec_of(gpu).interior != catalog::Interior::nvswitch) {
      throw std::logic_error("a connection names the NVSwitches of a node that has none");
    }
    route.kind = RouteKind::nvlink;
    route.links.push_back(interiors_of(gpu).nvswitch_link(gpu));
  } else {
    // Above a leaf the tree carries one reduced stream for all its NICs, so only the delay of those hops
    // counts.
    const NicId nic = nic_for(gpu, outward ? connection.from_nic : connection.to_nic);
    route.kind = RouteKind::fabric;
    interiors_of(gpu).leave(gpu, nic, route.links);
    fabric_->route_to_leaves(nic, route);
    route.latency += *cluster().fabric.link_latency * static_cast<double>(fabric_->depth(nic) - 1);
  }
  if (!outward) {
    std::ranges::reverse(route.links);
    std::ranges::transform(route.links, route.links.begin(), reverse);
    for (LinkShare& share : route.shares) {
      share.link = reverse(share.link);
    }
  }
}

} // namespace rackcast::topology
