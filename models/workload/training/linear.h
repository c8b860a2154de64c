#pragma once

#include "models/workload/training/unit.h"

namespace rackcast {

/// A projection, with the sizes that one rank has.
struct Linear {
  /// `column` splits the outputs among tensor-parallel ranks and `row` the inputs (Shoeybi et al., 2019).
  enum class Split { none, column, row };

  std::int64_t tokens = 1;
  std::int64_t inputs = 1;
  std::int64_t outputs = 1;
  Split split = Split::none;
  bool bias = false;
  /// Above zero, a grouped GEMM over this many routed experts, each with `tokens`.
  int experts = 0;
  /// False for a projection that stays in 16 bits when the layers are quantised.
  bool quantisable = true;
};

/// Adds the projection's GEMMs, casts and tensor-parallel collectives.
void write_linear(UnitWriter& writer, const Linear& linear);

} // namespace rackcast
