#pragma once

#include "models/workload/cast.h"
#include "models/workload/environment.h"

namespace rackcast {

/// The ranks that a stretch's collectives tie together.
struct Cell {
  std::vector<RankId> ranks;
  std::vector<GroupId> groups;
  /// Its ranks are alike, no fault will change them, and only their own collectives use its links.
  bool reusable = true;
  /// A bit for each stream on which those ranks issue other collectives that use its links.
  std::uint32_t rival_streams = 0;
  /// Equal for cells in which a stretch takes the same course.
  std::uint64_t signature = 0;
};

/// A bit for each slot whose groups mostly stay off the fabric and run one program.
std::uint32_t find_local_slots(const Cast& cast, const Topology& topology);

/// Divides the ranks among cells, by their groups in `slots`.
std::vector<Cell> find_cells(const Script& script, const Cast& cast, std::uint32_t slots,
                             const Environment& environment);

} // namespace rackcast
