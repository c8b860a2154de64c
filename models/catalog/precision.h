#pragma once

#include <array>

namespace rackcast {

/// FP32 runs on the CUDA cores, and the others on tensor cores.
enum class Precision { fp32, tf32, fp16, bf16, fp8, int8, fp4 };
constexpr auto names_of(Precision /*tag*/) {
  return std::array{"fp32", "tf32", "fp16", "bf16", "fp8", "int8", "fp4"};
}

constexpr double element_bytes(Precision precision) {
  return std::array{4.0, 4.0, 2.0, 2.0, 1.0, 1.0, 0.5}[static_cast<std::size_t>(precision)];
}

} // namespace rackcast
