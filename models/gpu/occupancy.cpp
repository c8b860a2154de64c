#include "models/gpu/occupancy.h"

#include "sim/arithmetic.h"

#include <algorithm>

namespace rackcast {

int warps_of(const BlockResources& block) {
  return ceil_div(block.threads, warp_threads);
}

int resident_blocks(const SmLimits& sm, const BlockResources& block) {
  // Registers go to a warp in units of 256, from one of the SM's four partitions.
  constexpr int register_unit = 256;
  constexpr int partitions = 4;
  const int warp_registers = round_up(block.registers * warp_threads, register_unit);
  const int warps = std::min(sm.warps, sm.registers / partitions / warp_registers * partitions);
  const std::int64_t by_memory =
      sm.shared_memory.count() / std::max<std::int64_t>(block.shared_memory.count(), 1);
  return std::min({sm.blocks, warps / warps_of(block), static_cast<int>(by_memory)});
}

Grid grid_of(const SmLimits& sm, const BlockResources& block, double blocks, double sms) {
  const double resident = std::max(resident_blocks(sm, block), 1);
  return {.blocks = blocks,
          .waves = blocks / (sms * resident),
          .occupancy = std::min(resident * warps_of(block) / sm.warps, 1.0)};
}

} // namespace rackcast
