#pragma once

#include <cstdint>

namespace rackcast::capture {

constexpr std::int64_t kib = 1024;
constexpr std::int64_t mib = 1024 * kib;
constexpr std::int64_t gib = 1024 * mib;

enum class Dtype { fp32, tf32, fp16, bf16, fp8, int8 };

constexpr std::int64_t element_bytes(Dtype dtype) {
  if (dtype == Dtype::fp32 || dtype == Dtype::tf32) {
    return 4;
  }
  return dtype == Dtype::fp16 || dtype == Dtype::bf16 ? 2 : 1;
}

enum class MemoryOp { copy, add, gelu, softmax, layernorm, rmsnorm };

/// A memory-bound kernel in fp32 or bf16. A row is a multiple of 16 bytes, and 32 KiB at most.
struct MemoryKernel {
  MemoryOp op;
  Dtype dtype;
  std::int64_t rows;
  std::int64_t cols;
};

} // namespace rackcast::capture
