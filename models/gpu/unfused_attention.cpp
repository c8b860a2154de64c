#include "models/gpu/costs.h"
#include "models/gpu/footprint.h"

#include <algorithm>

namespace rackcast {

KernelCost unfused_attention_cost(const GpuSpec& gpu, const Attention& attention, GpuOffer offer) {
  const auto product = [&](std::int64_t m, std::int64_t n, std::int64_t k) {
    return cost_of(gpu,
                   Gemm{.m = m,
                        .n = n,
                        .k = k,
                        .batch = attention.batch * attention.heads,
                        .precision = attention.precision,
                        .sustained = attention.sustained},
                   offer);
  };
  const auto pass_over_scores = [&](double bytes_each) {
    return cost_of(gpu, MemoryBound{attention.queries() * attention.seq_kv * bytes_each}, offer);
  };
  const std::int64_t queries = attention.seq_q;
  const std::int64_t keys = attention.seq_kv;
  const int value_dim = attention.value_dim.value_or(attention.head_dim);
  const double score_bytes = result_bytes(attention.precision);
  // The products ignore a causal mask. The softmax reads only what it leaves, but writes everything.
  const double read = attention.causal ? 1 - 0.5 * std::min(queries, keys) / keys : 1;

  KernelCost total = product(queries, keys, attention.head_dim);
  if (attention.pass == AttentionPass::backward) {
    total = product(queries, keys, value_dim);
    add_step(total, product(keys, value_dim, queries));
    add_step(total, pass_over_scores((2 * read + 1) * score_bytes));
    add_step(total, product(queries, attention.head_dim, keys));
    add_step(total, product(keys, attention.head_dim, queries));
  } else {
    add_step(total, pass_over_scores((read + 1) * score_bytes));
    add_step(total, product(queries, value_dim, keys));
  }
  if (attention.dropout) {
    add_step(total, pass_over_scores(2 * score_bytes + 1)); // A byte for the mask.
  }
  return total;
}

} // namespace rackcast
