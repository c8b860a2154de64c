#pragma once

#include "models/catalog/software/protocol.h"
#include "models/collective/call.h"
#include "models/collective/planning/layout.h"

// The parts that NCCL's estimates and chunk sizes share. Their figures, here and in each algorithm's file,
// are from NCCL's src/graph/tuning.cc, src/enqueue.cc and src/include/device.h.
namespace rackcast::collective {

inline constexpr double microsecond = 1e-6;

/// One call under one protocol.
struct TunedCall {
  const Layout& layout;
  CollectiveOp op;
  catalog::Protocol protocol;
  double bytes;

  /// The one of a tuner's three limits that applies to this many nodes, in bytes a second.
  [[nodiscard]] double limit(const std::vector<Rate>& by_nodes) const;
  /// The levels of a tree between the nodes, as NCCL counts them.
  [[nodiscard]] int tree_levels() const;
  /// The part of its rate that NCCL expects a tree to keep at this size.
  [[nodiscard]] double tree_sag() const;
  /// The payload in one of the eight slots of a connection's buffer.
  [[nodiscard]] double slot_bytes() const;
};

/// A smaller chunk, for a call that has too few of the larger to keep its pipeline full.
struct ChunkStep {
  double fewest_chunks;
  double down_to;
};

/// Halves `chunk` by each step in turn. `bytes` are those that go down one pipeline.
double halved_chunk(double chunk, double bytes, std::initializer_list<ChunkStep> steps);

} // namespace rackcast::collective
