#include "models/topology/topology.h"

#include "models/topology/node_interiors.h"

#include <algorithm>
#include <stdexcept>

namespace rackcast {

Topology::Topology(ClusterSpec cluster, bool overheads, std::uint64_t seed)
    : cluster_(std::move(cluster)), overheads_(overheads),
      interiors_(std::make_unique<NodeInteriors>(graph_, cluster_.node, cluster_.nodes, overheads)) {
  if (nic_count() > 0) {
    fabric_ = std::make_unique<Fabric>(graph_, cluster_, interiors_->first_nic(), overheads, seed);
  }
}

Topology::~Topology() = default;

Rate Topology::nvlink_rate(GpuId from, GpuId to) const {
  if (from == to || domain_of(from) != domain_of(to)) {
    return {};
  }
  const LinkId link =
      interior() == Interior::nvswitch ? interiors_->nvswitch_link(from) : interiors_->direct_link(from, to);
  return link == NodeInteriors::none ? Rate{} : graph_.healthy_capacity(link);
}

NicId Topology::nearest_nic(GpuId gpu) const {
  return interiors_->nearest_nic(gpu);
}

GpuId Topology::nearest_gpu(NicId nic) const {
  return interiors_->nearest_gpu(nic);
}

Rate Topology::nic_rate() const {
  return fabric_ ? graph_.healthy_capacity(fabric_->uplink(0)) : Rate{};
}

NicId Topology::nic_for(GpuId gpu, NicId named) const {
  return named == Connection::nearest ? nearest_nic(gpu) : named;
}

std::optional<std::pair<NicId, NicId>> Topology::nics_of(const Connection& connection) const {
  const bool named = connection.from_nic != Connection::nearest || connection.to_nic != Connection::nearest;
  if (connection.from < 0 || connection.to < 0 ||
      (!named && domain_of(connection.from) == domain_of(connection.to))) {
    return std::nullopt;
  }
  return std::pair{nic_for(connection.from, connection.from_nic), nic_for(connection.to, connection.to_nic)};
}

void Topology::route(const Connection& connection, Route& route) const {
  route.links.clear();
  route.latency = {};
  route.detour = false;
  if (connection.from < 0 || connection.to < 0) {
    route_to_switch(connection, route);
  } else if (const auto nics = nics_of(connection)) {
    route.kind = RouteKind::fabric;
    interiors_->leave(connection.from, nics->first, route.links);
    fabric_->route(nics->first, nics->second, connection.flow, route);
    interiors_->enter(nics->second, connection.to, route.links);
  } else {
    route.kind = connection.from == connection.to
                     ? RouteKind::same_gpu
                     : interiors_->join(connection.from, connection.to, route.links);
  }
  for (const LinkId link : route.links) {
    route.latency += graph_.typical(link).latency;
  }
}

void Topology::route_to_switch(const Connection& connection, Route& route) const {
  const bool outward = connection.to < 0;
  const GpuId gpu = outward ? connection.from : connection.to;
  if (std::min(connection.from, connection.to) == Connection::nvswitch) {
    if (interior() != Interior::nvswitch) {
      throw std::logic_error("a connection names the NVSwitches of a node that has none");
    }
    route.kind = RouteKind::nvlink;
    route.links.push_back(interiors_->nvswitch_link(gpu));
  } else {
    // Above a leaf the tree carries one reduced stream for all its NICs, so only the delay of those hops
    // counts.
    const NicId nic = nic_for(gpu, outward ? connection.from_nic : connection.to_nic);
    route.kind = RouteKind::fabric;
    interiors_->leave(gpu, nic, route.links);
    route.links.push_back(fabric_->uplink(nic));
    route.latency = *cluster_.fabric.link_latency * static_cast<double>(fabric_->tiers().size() - 1);
  }
  if (!outward) {
    std::ranges::reverse(route.links);
    std::ranges::transform(route.links, route.links.begin(), reverse);
  }
}

} // namespace rackcast
