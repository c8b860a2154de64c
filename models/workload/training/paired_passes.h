#pragma once

#include "models/workload/graph/program.h"

namespace rackcast::workload {

/// One micro-batch's forward pass and another's backward pass, run as one.
struct PairedBlocks {
  /// Until their outputs are ready for other stages, and then what runs beside those messages.
  Block before_sends;
  Block after_sends;
};

/// The passes' expert exchanges move to role::expert_stream, and whenever one pass has to wait for its
/// exchange, the other computes. The backward pass goes first. Those of its kernels that are also in
/// `weight_gradient` hold nothing up, so they wait until its next exchange or its send is under way.
/// `forward_sends` is false for the model's last chunk.
PairedBlocks pair_passes(const Script& script, const Block& forward, const Block& backward,
                         const Block& weight_gradient, bool forward_sends = true);

} // namespace rackcast::workload
