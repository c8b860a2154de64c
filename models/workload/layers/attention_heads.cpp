#include "models/workload/layers/attention_heads.h"

#include "models/workload/layers/transformer.h"
#include "sim/arithmetic.h"

#include <numeric>

namespace rackcast::workload {
namespace {

AttentionCore grouped_core(const PartWriter& out) {
  const catalog::AttentionHeads all = out.model().heads_of(mixer_in(out));
  const std::int64_t heads = ceil_div(all.heads, out.rank().tp);
  const std::int64_t kv_heads = ceil_div(all.kv_heads, out.rank().tp);
  return with_reach({.heads = heads,
                     .kv_heads = kv_heads,
                     .head_dim = all.head_dim,
                     .value_dim = all.value_dim,
                     .rotated_width = (heads + kv_heads) * all.head_dim,
                     .cached_width = kv_heads * (all.head_dim + all.value_dim)},
                    out.model(), mixer_in(out));
}

/// A ReLU and a weighted sum take the softmax's place. Only the chosen keys' scores have a gradient.
gpu::Kernel indexer_kernel(const catalog::ModelShape& model, gpu::Attention kernel) {
  constexpr double flops_on_a_score = 3;
  kernel.implementation.fused = true;
  kernel.implementation.softmax_flops = kernel.implementation.backward_softmax_flops = flops_on_a_score;
  kernel.dropout = false;
  kernel.selects_keys = kernel.pass != gpu::AttentionPass::backward;
  kernel.window = kernel.selects_keys ? 0 : model.indexer.top_k;
  return kernel;
}

} // namespace

GroupedHeads::GroupedHeads(PartWriter& out) : out_(&out), core_(grouped_core(out)) {}

Linear GroupedHeads::projection() const {
  const catalog::ModelShape& model = out_->model();
  const bool own_values = !model.keys_as_values || mixer_in(*out_) == catalog::Mixer::sliding;
  std::vector pieces{core_.heads * core_.head_dim + gate_width(model, core_),
                     core_.kv_heads * core_.head_dim};
  if (own_values) {
    pieces.push_back(core_.kv_heads * core_.value_dim);
  }
  return {.tokens = out_->rank().tokens,
          .inputs = model.hidden,
          .outputs = std::reduce(pieces.begin(), pieces.end()),
          .split = Linear::Split::column,
          .bias = model.bias || model.qkv_bias,
          .pieces = pieces};
}

void GroupedHeads::prepare() const {
  const std::int64_t tokens = out_->rank().tokens;
  if (out_->model().qk_norm_across_heads) {
    add_norm(*out_, {.fused = 2}, {tokens, static_cast<int>(core_.heads * core_.head_dim)},
             {tokens, static_cast<int>(core_.kv_heads * core_.head_dim)});
    // Ranks add up each token's two sums of squares.
    out_->exchange({LayerExchange::Group::tensor, collective::CollectiveOp::all_reduce,
                    2 * element_bytes(Precision::fp32) * tokens});
  } else if (out_->model().qk_norm) {
    add_norm(*out_, {.fused = 2}, {tokens * core_.heads, core_.head_dim},
             {tokens * core_.kv_heads, core_.head_dim});
  }
  if (mixer_in(*out_) == catalog::Mixer::sparse) {
    add_indexer(*out_);
  }
}

void add_indexer(PartWriter& out) {
  const catalog::ModelShape& model = out.model();
  const RankShape& rank = out.rank();
  const std::int64_t heads = model.indexer.heads;
  const int head_dim = model.indexer.head_dim;
  const int query_rank = model.latent.kv_rank > 0 ? model.latent.query_rank : 0;
  if (rank.sequence_parallel) {
    out.exchange({LayerExchange::Group::tensor, collective::CollectiveOp::all_gather,
                  rank.activation_bytes * rank.tokens * (model.hidden + query_rank)});
  }
  out.linear({rank.tokens, query_rank > 0 ? query_rank : model.hidden, heads * head_dim});
  // One key for all heads, and a weight for each head's scores.
  out.linear({rank.tokens, model.hidden, head_dim + heads});
  // The key's LayerNorm, the positions, and the cast to 8 bits.
  out.vectors(2.0 * head_dim);
  out.pointwise({.fused = {.forward = 2, .backward = 2}, .served = {.fused = 2, .cached_width = head_dim}},
                {1.0 * rank.tokens * (heads + 1) * head_dim});
  out.within(catalog::Module::core_attn, [&] {
    out.attention({.heads = heads,
                   .kv_heads = 1,
                   .head_dim = head_dim,
                   .value_dim = 0,
                   .rotated_width = 0,
                   .cached_width = head_dim,
                   .kernel = indexer_kernel,
                   .indexes = true});
  });
}

} // namespace rackcast::workload
