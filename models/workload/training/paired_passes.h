#pragma once

#include "models/workload/graph/program.h"

namespace rackcast::workload {

/// One micro-batch's forward pass and another's backward pass as one block. Their expert exchanges move to
/// role::expert_stream, and whenever one pass has to wait for its exchange, the other computes.
/// The backward pass goes first. Those of its kernels that are also in `weight_gradient` hold nothing up, so
/// they wait until its next exchange is under way.
Block pair_passes(const Script& script, const Block& forward, const Block& backward,
                  const Block& weight_gradient);

} // namespace rackcast::workload
