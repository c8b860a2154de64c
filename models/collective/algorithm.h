#pragma once

#include "models/collective/layout.h"
#include "models/collective/schedule.h"

#include <span>
#include <string_view>

namespace rackcast {

/// Whether a communicator can use an algorithm.
struct Fitness {
  /// Why it cannot, with the remedy. Empty if it can.
  std::string_view obstacle;
  /// Whether NCCL considers it without being told to.
  bool by_default = true;
};

/// How an algorithm uses one kind of link, which sets how much of its rate it reaches.
enum class Traffic { ring, tree, switched };

/// A collective algorithm: one file in algorithms/, and one line in the table in algorithm.cpp.
struct Algorithm {
  std::string_view name;
  std::vector<CollectiveOp> ops;
  /// The different schedules that its channels take in turn, for two or more ranks.
  std::vector<Schedule> (*schedules)(const Layout& layout, CollectiveOp op) = nullptr;
  /// Null if every communicator can use it.
  Fitness (*fitness)(const Layout& layout) = nullptr;
  /// Whether it has the LL and LL128 protocols, beside Simple.
  bool low_latency = false;
  Traffic inside_domains = Traffic::ring;
  Traffic between_domains = Traffic::ring;

  [[nodiscard]] bool does(CollectiveOp op) const;
};

/// The earlier one wins a tie.
std::span<const Algorithm> algorithms();

Algorithm ring_algorithm();
Algorithm tree_algorithm();
Algorithm nvls_algorithm();
Algorithm nvls_tree_algorithm();
Algorithm sharp_algorithm();
Algorithm pat_algorithm();

} // namespace rackcast
