#pragma once

#include "models/catalog/attention_spec.h"
#include "models/catalog/gpu_spec.h"

#include <variant>

namespace rackcast {

/// `batch` products of (m x k) by (k x n).
struct Gemm {
  std::int64_t m = 1;
  std::int64_t n = 1;
  std::int64_t k = 1;
  std::int64_t batch = 1;
  Precision precision = Precision::bf16;
  /// The output is read and added to in FP32, as a weight gradient is.
  bool accumulate_fp32 = false;
  /// One of a long run of kernels, as in training: the clock has settled to what the power limit allows.
  bool sustained = false;
};

enum class AttentionPass { forward, backward, decode };
constexpr auto names_of(AttentionPass /*tag*/) {
  return std::array{"forward", "backward", "decode"};
}

struct Attention {
  AttentionSpec implementation;
  AttentionPass pass = AttentionPass::forward;
  std::int64_t batch = 1;
  std::int64_t heads = 1;
  std::int64_t kv_heads = 1;
  std::int64_t seq_q = 1;
  std::int64_t seq_kv = 1;
  /// Of queries and keys.
  int head_dim = 128;
  /// Of values, where it differs.
  std::optional<int> value_dim;
  bool causal = false;
  bool dropout = false;
  Precision precision = Precision::bf16;
  /// One of a long run of kernels, as in training: the clock has settled to what the power limit allows.
  bool sustained = false;
};

/// A kernel that streams through memory: a norm, an activation, a copy, an optimizer step.
struct MemoryBound {
  /// Read plus written.
  double bytes = 0;
};

/// Takes this long whatever else runs: a measured kernel, or a wait for the host.
struct FixedKernel {
  Time duration;
};

using Kernel = std::variant<Gemm, Attention, MemoryBound, FixedKernel>;

/// The part of a GPU that a kernel may use.
struct GpuOffer {
  double sms = 0;
  /// From 0 to 1.
  double hbm_share = 1;
};

struct KernelCost {
  /// On the device, without the cost of launching it.
  double seconds = 0;
  double flops = 0;
  double hbm_bytes = 0;
  /// The SMs that it keeps busy.
  double sms = 0;
};

/// Throws BadSetting if the GPU cannot run the kernel.
KernelCost kernel_cost(const GpuSpec& gpu, const Kernel& kernel, GpuOffer offer);

/// What a kernel adds to its own time when it is one of many queued back to back on a stream.
double queued_launch_seconds(const GpuSpec& gpu);

} // namespace rackcast
