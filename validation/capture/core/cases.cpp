#include "core/cases.h"

#include "core/sampling.h"

#include <algorithm>

namespace rackcast::capture {
namespace {

constexpr double tensor_flops_per_s = 150e12;
constexpr double fp32_flops_per_s = 12e12;
constexpr double memory_bytes_per_s = 1e12;
constexpr double link_bytes_per_s = 15e9;
constexpr double set_up_s = 0.05;
constexpr double usual_settling_s = (Settling::steady_windows + 1) * Settling::window_s;
/// cuDNN compiles a kernel for each shape.
constexpr double attention_set_up_s = 2.5;

std::int64_t operand_bytes(const Gemm& gemm) {
  return gemm.batch * ((gemm.m + gemm.n) * gemm.k * element_bytes(gemm.dtype) +
                       gemm.m * gemm.n * output_element_bytes(gemm.dtype));
}

std::int64_t gemm_bytes(const Gemm& gemm) {
  return operand_sets(gemm) * operand_bytes(gemm);
}

std::int64_t attention_bytes(const Attention& shape) {
  const std::int64_t query = 2 * shape.batch * shape.heads * shape.seq_q() * shape.head_dim;
  const std::int64_t key = 2 * shape.batch * shape.kv_heads * shape.seq_kv * shape.head_dim;
  // The backward pass adds gradients, and accumulators in fp32 for every query head.
  return shape.pass == Pass::backward ? 12 * query + 4 * key : 2 * query + 2 * key;
}

double gemm_seconds(const Gemm& gemm) {
  return 2.0 * gemm.batch * gemm.m * gemm.n * gemm.k /
         (gemm.dtype == Dtype::fp32 ? fp32_flops_per_s : tensor_flops_per_s);
}

double attention_seconds(const Attention& shape) {
  const double flops = (shape.pass == Pass::backward ? 10.0 : 4.0) * (shape.causal ? 0.5 : 1) * shape.batch *
                       shape.heads * shape.seq_q() * shape.seq_kv * shape.head_dim;
  return flops / tensor_flops_per_s + attention_bytes(shape) / memory_bytes_per_s;
}

double sampling_seconds(double call_s) {
  return (warm_up_samples + timed_samples) * std::max(sample_s, call_s);
}

double exchange_seconds(std::int64_t bytes, double other_work_s = 0) {
  return (warm_up_samples + timed_samples) * calls_per_exchange_sample(bytes) *
         (50e-6 + bytes / link_bytes_per_s + other_work_s);
}

} // namespace

std::int64_t output_element_bytes(Dtype input) {
  return input == Dtype::int8 ? 4 : std::max<std::int64_t>(element_bytes(input), 2);
}

int operand_sets(const Gemm& gemm) {
  return static_cast<int>(std::clamp<std::int64_t>(512 * mib / operand_bytes(gemm), 1, 6));
}

std::int64_t bytes_moved(const MemoryKernel& kernel) {
  std::int64_t rows = (kernel.op == MemoryOp::add ? 3 : 2) * kernel.rows;
  if (kernel.op == MemoryOp::layernorm) {
    rows += 2; // Weight and bias.
  } else if (kernel.op == MemoryOp::rmsnorm) {
    rows += 1;
  }
  return rows * kernel.cols * element_bytes(kernel.dtype);
}

bool draws_full_power(const Case& test) {
  return std::holds_alternative<Gemm>(test) || std::holds_alternative<Attention>(test);
}

std::int64_t device_bytes(const Case& test) {
  return std::visit(
      Overloaded{
          [](const Gemm& c) { return gemm_bytes(c); }, [](const Attention& c) { return attention_bytes(c); },
          [](const MemoryKernel& c) { return bytes_moved(c); }, [](const Transfer& c) { return c.bytes; },
          [](const Occupancy& c) { return 2 * c.bytes; }, [](const Collective& c) { return 2 * c.bytes; },
          [](const Overlap& c) { return gemm_bytes(c.gemm) + 2 * c.bytes; },
          [](const Sustained& c) { return gemm_bytes(c.gemm); }},
      test);
}

double estimated_seconds(const Case& test) {
  const Overloaded measuring{
      [](const Gemm& c) { return sampling_seconds(gemm_seconds(c)); },
      [](const Attention& c) { return attention_set_up_s + sampling_seconds(attention_seconds(c)); },
      [](const MemoryKernel& c) { return sampling_seconds(bytes_moved(c) / memory_bytes_per_s); },
      [](const Transfer& c) { return sampling_seconds(c.bytes / link_bytes_per_s); },
      [](const Occupancy& c) { return sampling_seconds(c.bytes / (c.blocks * link_bytes_per_s)); },
      [](const Collective& c) { return exchange_seconds(c.bytes); },
      [](const Overlap& c) { return 2 * exchange_seconds(c.bytes, gemm_seconds(c.gemm)); },
      [](const Sustained& /*window*/) { return 1.0 * Sustained::window_s; }};
  return set_up_s + (draws_full_power(test) ? usual_settling_s : 0) + std::visit(measuring, test);
}

} // namespace rackcast::capture
