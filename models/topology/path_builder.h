#pragma once

#include "models/topology/topology.h"

#include <array>

namespace rackcast::topology {

/// Weights by link, in the order that the links first came.
class LinkSum {
public:
  /// Returns the link's place in the sum. Giving that as `guess` next time saves the search.
  std::size_t add(LinkId link, double weight, std::size_t guess = 0) {
    if (guess < shares_.size() && shares_[guess].link == link) {
      shares_[guess].weight += weight;
      return guess;
    }
    return find_and_add(link, weight);
  }
  void add(std::span<const LinkShare> shares);
  /// In a large sum each link is a cache miss; asking for several ahead overlaps the waits.
  void prefetch(std::span<const LinkId> links) const;
  /// Leaves it empty.
  [[nodiscard]] std::vector<LinkShare> take();

private:
  struct Slot {
    static constexpr LinkId vacant = -1;
    LinkId link = vacant;
    std::int32_t place = 0;
  };

  std::size_t find_and_add(LinkId link, double weight);
  Slot& slot(LinkId link);
  std::vector<LinkShare> shares_;
  /// An open-addressed index into shares_, which a sum over all pairs looks up a hundred million times.
  std::vector<Slot> slots_;
};

/// Weighted routes, summed by link.
class RouteSum {
public:
  void add(const Route& route, double weight);
  void add(std::span<const LinkShare> shares) { links_.add(shares); }
  /// Leaves it empty.
  [[nodiscard]] std::vector<LinkShare> take(const Topology& topology);

private:
  LinkSum links_;
  /// The places of the last route's first links, which the next often shares.
  std::array<std::size_t, 16> last_places_{};
  /// By last and first switch. They are followed through the fabric once, at the end.
  std::map<std::pair<VertexId, VertexId>, double> fans_;
};

/// Sums weighted connections into a Path. Making one costs nothing, and add() costs the length of a route.
class PathBuilder {
public:
  explicit PathBuilder(const Topology& topology) : topology_(&topology) {}

  /// `weight` is the connection's bytes for each byte of the transfer. The route is valid until the next
  /// call.
  const Route& add(const Connection& connection, double weight = 1);
  /// The sum so far. The builder is then empty, and may be used again.
  [[nodiscard]] Path take();

private:
  void keep_strands(const Connection& connection, double weight);

  const Topology* topology_;
  Route route_;
  /// The links that no fault can move.
  RouteSum fixed_;
  Path path_;
  std::int64_t connections_ = 0;
  /// Their weights, by queue pair and links. They are given up at a route that is no strand, or when there
  /// are too many.
  std::map<std::pair<std::uint64_t, std::vector<LinkId>>, double> strands_;
  bool strands_lost_ = false;
};

/// The path of one connection.
Path path_of(const Topology& topology, const Connection& connection);

/// A path with `rerouting`, as the faults so far have left it.
struct ReroutedPath {
  Path whole;
  /// The part of it that faults may move, all of which is on the fabric.
  std::vector<LinkShare> movable;
};
std::shared_ptr<const ReroutedPath> path_now(const Path& path, const Topology& topology);

/// The part of a path that no fault can move.
std::span<const LinkShare> fixed_links(const Path& path);

} // namespace rackcast::topology
