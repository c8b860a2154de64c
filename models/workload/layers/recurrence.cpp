#include "models/workload/layers/recurrence.h"

#include "models/workload/layers/transformer.h"
#include "sim/arithmetic.h"

#include <algorithm>
#include <cmath>

namespace rackcast::workload {

StateHeads::StateHeads(const PartWriter& out)
    : heads(ceil_div(out.model().recurrent.heads, out.rank().tp)),
      key_heads(ceil_div(out.model().recurrent.key_head_count(), out.rank().tp)),
      keys(key_heads * out.model().recurrent.key_dim), values(heads * out.model().recurrent.value_dim) {}

gpu::Kernel scan_kernel(const ChunkedScan& scan, const gpu::Attention& full) {
  const double key = full.head_dim;
  const double value = *full.value_dim;
  if (full.pass == gpu::AttentionPass::decode) {
    return gpu::MemoryBound{.bytes = 2 * full.queries() * key * value * element_bytes(Precision::fp32)};
  }
  // The backward pass finds the chunks' states again, and then has two products for each.
  const double passes = full.pass == gpu::AttentionPass::backward ? 3 : 1;
  const double flops = 2 * (scan.chunk * (scan.key_products * key + scan.value_products * value) +
                            scan.state_products * key * value);
  const double elements = scan.key_passes * key * full.kv_heads / full.heads + scan.value_passes * value +
                          scan.score_passes * scan.chunk + scan.state_passes * key * value / scan.chunk;
  constexpr double most_bytes = 0x1p62;
  const double bytes = passes * full.queries() * elements * element_bytes(full.precision);
  return gpu::CustomKernel{.blocks = full.batch * full.heads * ceil_div(full.seq_q, scan.chunk),
                           .flops = passes * full.queries() * flops,
                           .bytes = Bytes{std::llround(std::min(bytes, most_bytes))},
                           .precision = full.precision};
}

void convolve_tokens(PartWriter& out, std::int64_t channels, bool saved) {
  out.pointwise({.fused = {.forward = 2, .backward = saved ? 3.0 : 5.0, .saved = saved ? 1.0 : 0.0},
                 .served = {.fused = 2}},
                {1.0 * out.rank().tokens * channels});
  out.vectors(1.0 * channels * out.model().recurrent.convolution);
}

void scan_tokens(PartWriter& out, std::int64_t key_heads, std::int64_t convolved,
                 decltype(AttentionCore::kernel) kernel) {
  const catalog::RecurrentHeads& sizes = out.model().recurrent;
  const StateHeads own{out};
  const double state_bytes = element_bytes(Precision::fp32) * own.values * sizes.key_dim +
                             out.rank().activation_bytes * convolved * (sizes.convolution - 1);
  out.within(catalog::Module::core_attn, [&] {
    out.attention({.heads = own.heads,
                   .kv_heads = key_heads,
                   .head_dim = sizes.key_dim,
                   .value_dim = sizes.value_dim,
                   .rotated_width = 0,
                   .cached_width = 0,
                   .kernel = kernel,
                   .reach = AttentionCore::Reach::state,
                   .state_bytes = state_bytes});
  });
}

void finish_recurrence(PartWriter& out, std::int64_t weights) {
  // Forward reads the outputs and their gates; backward reads both again, and writes their gradients.
  constexpr Pointwise gated_norm{.fused = {.forward = 3, .backward = 5, .saved = 2},
                                 .served = {.fused = 3, .unfused = {{2, 3}}, .feeds_gemm = true}};
  const StateHeads own{out};
  out.pointwise(gated_norm, {1.0 * out.rank().tokens * own.values});
  out.vectors(weights);
  out.linear({out.rank().tokens, own.values, out.model().hidden, Linear::Split::row});
  add_residual(out);
}

} // namespace rackcast::workload
