#pragma once

#include <array>

namespace rackcast::workload {

/// How the layers' weights are stored, where that is narrower than their GEMMs.
enum class WeightFormat { fp8, int8, int4, fp4, mxfp4 };
constexpr auto names_of(WeightFormat /*tag*/) {
  return std::array{"fp8", "int8", "int4", "fp4", "mxfp4"};
}

} // namespace rackcast::workload
