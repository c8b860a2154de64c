#pragma once

#include "models/topology/graph.h"

namespace rackcast {

/// Shortest ways over the live links of a fabric of any shape. A destination's table is made when it is first
/// asked for, so nothing stores all pairs.
class RouteTables {
public:
  /// Sees the links as they are now; make another after a fault.
  explicit RouteTables(const Graph& graph);
  ~RouteTables();

  /// The links out of `at` that lie on a shortest way to `to`: none if it is cut off. Valid as long as the
  /// tables.
  std::span<const LinkId> next_hops(VertexId at, VertexId to);

private:
  struct Tables;
  std::unique_ptr<Tables> tables_;
};

} // namespace rackcast
