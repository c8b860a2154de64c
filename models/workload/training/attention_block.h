#pragma once

#include "models/workload/training/unit.h"

namespace rackcast {

/// Adds a layer's attention: the projections, positions, the attention itself with its context-parallel
/// exchange, and the output projection.
void write_attention(UnitWriter& writer);

/// Adds a norm over rows of `width`, with its weights.
void write_norm(UnitWriter& writer, double rows, int width);

} // namespace rackcast
