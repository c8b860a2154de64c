#pragma once

#include "models/collective/chunks/chunk_graph.h"
#include "models/network/recurrences.h"

#include <unordered_map>

namespace rackcast::collective {

/// Absent if a remainder of the call could not be sent so as to end on time.
using IdleTiming = std::optional<network::Recurrences::Timing>;

/// Times channels that do not hold each other up. Those that are copies of one another are run once.
class IdleTimes {
public:
  /// That of the slowest, on `idle`, whose clock is `engine`.
  IdleTiming of_paced(std::span<const ChunkGraph> channels, Engine& engine, network::Network& idle);

private:
  /// By a hash of all that the time depends on.
  std::unordered_map<std::uint64_t, Time> known_;
};

/// The time of channels whose slices start at intervals, as a tree's do. It runs only the first slices, until
/// the pipeline is full, and holds if the links keep up. Returns nothing for other channels, or if the order
/// in which messages pass a port could matter to the call.
IdleTiming time_of_streams(const CollectivePlan& plan, std::span<const ChunkGraph> channels, Engine& engine,
                           network::Network& idle);

} // namespace rackcast::collective
