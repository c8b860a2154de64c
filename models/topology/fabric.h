#pragma once

#include "models/topology/wiring.h"

#include <array>

namespace rackcast::topology {

class FanOut;
class LinkSum;
class RouteTables;

/// By plane, the fraction of a connection's bytes that it carries.
using PlaneShares = std::array<double, catalog::FabricSpec::most_planes>;

/// Routing between NICs: by the wiring's arithmetic, and by tables round dead links. Every NIC has a port in
/// each plane, and no cable joins two planes.
class Fabric {
public:
  /// Adds the switches and cables to `graph`, in which NIC n is the vertex `first_nic + n`.
  Fabric(Graph& graph, const catalog::ClusterSpec& cluster, VertexId first_nic, bool overheads,
         std::uint64_t seed);
  ~Fabric();

  [[nodiscard]] int planes() const { return static_cast<int>(planes_.size()); }
  /// Of all the planes together, with the rate of one cable.
  [[nodiscard]] std::vector<Tier> tiers() const;
  /// The tiers at a NIC's own site.
  [[nodiscard]] int depth(NicId nic) const { return planes_.front()->depth(nic); }
  /// The link from a NIC to its switch; link(uplink).from is the NIC's vertex.
  [[nodiscard]] LinkId uplink(NicId nic, int plane = 0) const { return planes_[plane]->uplink(nic); }
  [[nodiscard]] VertexId switch_of(NicId nic, int plane = 0) const {
    return graph_->link(uplink(nic, plane)).to;
  }
  /// The fabric's switches are the vertices from this one on.
  [[nodiscard]] VertexId first_switch() const { return first_switch_; }
  /// Zero for a vertex that is no switch of the fabric.
  [[nodiscard]] int plane_of(VertexId at) const {
    return at < first_switch_ + plane_switches_ ? 0 : (at - first_switch_) / plane_switches_;
  }
  /// The switch that has the same place in the first plane. Any other vertex stands for itself.
  [[nodiscard]] VertexId in_first_plane(VertexId at) const { return at - plane_of(at) * plane_switches_; }

  [[nodiscard]] bool is_dateline(LinkId link) const {
    return planes_[plane_of(graph_->link(link).to)]->is_dateline(link);
  }
  [[nodiscard]] int most_datelines() const { return planes_.front()->most_datelines(); }
  /// Null unless routes may be longer than the shortest.
  [[nodiscard]] const Detours* detours(int plane = 0) const { return planes_[plane]->detours(); }

  /// The planes that join the two NICs take equal parts, or under adaptive routing as much as their ports can
  /// carry. If none does, all take equal parts.
  [[nodiscard]] PlaneShares plane_shares(NicId from, NicId to) const;
  /// Whether live links of the plane lead from one to the other, if any ever did.
  [[nodiscard]] bool joins(NicId from, NicId to, int plane) const;

  /// The live links out of switch `at` that lie on a shortest way to `to`: none if it is cut off. Valid until
  /// the next fault.
  [[nodiscard]] std::span<const LinkId> next_hops(VertexId at, NicId to) const;
  /// Appends the physical links that a flow keeps to within a plane: by destination under static routing, or
  /// else by hash. A flow moves only if a link of its usual way is dead.
  void pin(NicId from, NicId to, std::uint64_t flow, Route& route, int plane = 0) const;
  /// Appends what the fluid back ends charge in each plane: pools under adaptive or sprayed routing, or else
  /// as pin().
  void route(NicId from, NicId to, std::uint64_t flow, Route& route) const;
  /// Appends the ports by which a NIC sends to the switches that reduce.
  void route_to_leaves(NicId from, Route& route) const;
  /// Adds the load on each link of the routes that fan out, whose weights are by last and first switch.
  void add_fans(const std::map<std::pair<VertexId, VertexId>, double>& weights, LinkSum& sum) const;

private:
  /// Brings the tables up to date with the faults.
  void refresh_tables() const;
  void route_in_plane(NicId from, NicId to, std::uint64_t flow, Route& route, int plane) const;
  bool fan_out(NicId from, NicId to, Route& route) const;
  template <class RouteInPlane>
  void stripe(NicId from, NicId to, Route& route, const RouteInPlane& route_in) const;
  template <class NextHops>
  bool walk(NicId from, NicId to, std::uint64_t flow, int plane, const NextHops& hops_at,
            std::vector<LinkId>& links) const;

  const Graph* graph_;
  catalog::Routing routing_;
  std::uint64_t seed_;
  VertexId first_switch_;
  int plane_switches_ = 0;
  std::vector<std::unique_ptr<Wiring>> planes_;
  mutable std::unique_ptr<RouteTables> tables_;
  mutable std::unique_ptr<FanOut> fan_out_;
  mutable int tables_version_ = -1;
};

} // namespace rackcast::topology
