#pragma once

#include "models/gpu/kernel.h"

namespace rackcast {

constexpr int warp_threads = 32;

/// How many such blocks an SM holds at once, by its warps, registers and shared memory. Zero if none fits.
int resident_blocks(const SmLimits& sm, const BlockResources& block);

int warps_of(const BlockResources& block);

/// `blocks` laid over `sms` SMs, at least one to an SM at a time.
Grid grid_of(const SmLimits& sm, const BlockResources& block, double blocks, double sms);

} // namespace rackcast
