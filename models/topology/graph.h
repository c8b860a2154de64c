#pragma once

#include "models/topology/path.h"

#include <map>
#include <span>
#include <string>
#include <utility>

namespace rackcast::topology {

using VertexId = std::int32_t;

enum class LinkKind : std::uint8_t { nvlink, pcie, cpu_link, fabric };

/// One direction of a cable. All the NVLinks between two vertices count as one cable.
struct Link {
  VertexId from;
  VertexId to;
  /// On the wire, when healthy.
  Rate rate;
  Time latency;
  LinkKind kind;
  /// Whether it joins two sites.
  bool is_long = false;
};

/// The other direction of the same cable.
constexpr LinkId reverse(LinkId link) {
  return link ^ 1;
}

/// Vertices, the directed links between them, and the state of those links. Ids below physical_links() are
/// links, and those from there to link_count() are pools.
class Graph {
public:
  void reserve_cables(std::size_t count);
  /// Adds `count` vertices named `prefix` and a number, and returns the first.
  VertexId add_vertices(std::string prefix, int count);
  VertexId add_vertices(std::vector<std::string> names);
  /// Adds both directions, and returns the one given. `efficiency` is payload over wire rate.
  LinkId add_cable(const Link& link, double efficiency);
  /// Makes a cable that is in no pool slower for good, which is no fault: its healthy rate changes.
  void derate(LinkId physical, double fraction, Time more_latency = {});
  /// Pools follow the last cable, and list their members in rising order. An even pool gives each live member
  /// the same share, so the slowest sets the pace; otherwise the members' capacities add up.
  LinkId add_pool(std::string name, std::vector<LinkId> members, bool even);

  [[nodiscard]] int vertex_count() const { return vertex_count_; }
  [[nodiscard]] int physical_links() const { return 2 * static_cast<int>(cables_.size()); }
  [[nodiscard]] int link_count() const { return static_cast<int>(capacity_.size()); }
  [[nodiscard]] Link link(LinkId physical) const {
    Link cable = cables_[static_cast<std::size_t>(physical) / 2];
    if ((physical & 1) != 0) {
      std::swap(cable.from, cable.to);
    }
    return cable;
  }
  /// A physical link that stands for `link`: itself, or the first of a pool.
  [[nodiscard]] Link typical(LinkId id) const {
    return link(id < physical_links() ? id : pools_[id - physical_links()].members.front());
  }
  [[nodiscard]] std::span<const LinkId> pool_members(LinkId pool) const {
    return pools_[pool - physical_links()].members;
  }
  [[nodiscard]] bool pool_is_even(LinkId pool) const { return pools_[pool - physical_links()].even; }
  /// The payload rate now.
  [[nodiscard]] Rate capacity(LinkId link) const { return capacity_[link]; }
  [[nodiscard]] std::span<const Rate> capacities() const { return capacity_; }
  /// The payload rate without any fault.
  [[nodiscard]] Rate healthy_capacity(LinkId link) const;
  [[nodiscard]] bool alive(LinkId link) const { return capacity_[link] > Rate{}; }
  /// The fraction of its rate that a physical link has now.
  [[nodiscard]] double health(LinkId physical) const {
    return capacity(physical).bytes_per_s() / healthy_capacity(physical).bytes_per_s();
  }

  /// Such as "leaf3", "leaf3 > spine0" and "leaf3 uplinks".
  [[nodiscard]] std::string vertex_name(VertexId vertex) const;
  [[nodiscard]] std::string link_name(LinkId link) const;
  [[nodiscard]] std::optional<VertexId> find_vertex(std::string_view name) const;
  /// "gpu0 to gpu7, nic0 to nic7, ...", for an error message.
  [[nodiscard]] std::string describe_vertices() const;
  /// In rising order.
  [[nodiscard]] std::vector<LinkId> links_from(VertexId vertex) const;

  /// From `at` on, both directions of a cable have a fraction of their rate; zero is dead. Returns the links
  /// and pools that changed.
  std::vector<LinkId> set_health(LinkId physical, double fraction, Time at = {});
  /// The most payload that the link could have carried from time zero until `end`, at the rates that it had.
  [[nodiscard]] double most_bytes(LinkId link, Time end) const;
  /// Counts the calls of set_health(), so that what is cached can be told from what is current.
  [[nodiscard]] int version() const { return version_; }
  [[nodiscard]] bool any_dead() const { return dead_cables_ > 0; }
  /// Whether any link of the path is dead.
  [[nodiscard]] bool cuts(const Path& path) const;

  /// Announces, before the run, one call of set_health() that will be made during it.
  void expect_change(LinkId physical);
  [[nodiscard]] bool will_change() const { return !changing_.empty(); }
  [[nodiscard]] bool will_change(LinkId link) const { return will_change() && changing_[link]; }
  /// Whether an announced change is still to come.
  [[nodiscard]] bool changes_pending() const { return version_ < final_version_; }

private:
  struct Family {
    std::string prefix;
    VertexId first;
    int count;
    /// If they are not numbered.
    std::vector<std::string> names;
  };
  struct Pool {
    std::string name;
    std::vector<LinkId> members;
    bool even;
  };
  struct Impairment {
    Rate healthy;
    /// The latest change, and what the link could have carried before it.
    Time since;
    double earlier_bytes = 0;
  };

  [[nodiscard]] Rate pooled_capacity(const Pool& pool) const;
  /// Both directions of a cable, then the pools that hold them.
  [[nodiscard]] std::vector<LinkId> affected_by(LinkId physical) const;

  std::vector<Family> families_;
  int vertex_count_ = 0;
  /// Each as its first direction.
  std::vector<Link> cables_;
  /// Made when first needed: by vertex, the first link from it, and by link, the next from the same vertex.
  mutable std::vector<LinkId> first_from_;
  mutable std::vector<LinkId> next_from_;
  std::vector<Pool> pools_;
  std::vector<Rate> capacity_;
  /// Each link and pool that a fault has touched.
  std::map<LinkId, Impairment> impaired_;
  std::vector<bool> changing_;
  int version_ = 0;
  int final_version_ = 0;
  int dead_cables_ = 0;
};

/// The farthest that a route goes, nearest first. `pcie_host` passes through a CPU, and `cpu_link` between
/// two.
enum class RouteKind { same_gpu, nvlink, pcie_switch, pcie_host, cpu_link, fabric };

/// The way that one connection takes.
struct Route {
  /// Those that carry all of it, in order. If no way is left alive, one of these or of `shares` is dead.
  std::vector<LinkId> links;
  /// The links of the fabric that carry only a part, such as those of each plane.
  std::vector<LinkShare> shares;
  Time latency;
  /// The part of `latency` that is spent between sites.
  Time long_haul;
  RouteKind kind = RouteKind::same_gpu;
  /// Whether a dead link has moved it off its usual way.
  bool detour = false;
  /// Between these two switches it takes all the shortest ways, which `links` leaves out. A PathBuilder adds
  /// them.
  std::optional<std::pair<VertexId, VertexId>> fan;
};

} // namespace rackcast::topology
