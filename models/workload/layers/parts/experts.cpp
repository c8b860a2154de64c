#include "models/workload/layers/dispatchers.h"
#include "models/workload/layers/transformer.h"
#include "sim/arithmetic.h"

namespace rackcast::workload {
namespace {

void route_tokens(PartWriter& out) {
  const catalog::ModelShape& model = out.model();
  const std::int64_t tokens = out.rank().resident(out.rank().tokens);
  out.linear({.tokens = tokens, .inputs = model.hidden, .outputs = model.experts, .quantisable = false});
  // In training the scores, their top k, the balancing loss and the counts for dispatch are many small
  // kernels. An engine has one, in FP32.
  const Pointwise choose{.fused = {.forward = 2, .backward = 2, .saved = 0.25, .kernels = 8},
                         .served = {.fused = 2 * out.rank().fp32()}};
  out.pointwise(choose, {1.0 * tokens * model.experts});
}

void describe_experts(PartWriter& out) {
  const catalog::ModelShape& model = out.model();
  const RankShape& rank = out.rank();
  const ExpertLoad load = rank.dispatcher->load(model, rank);
  // Each permutation touches the tokens and their copies once. An engine's are quantised on the way in.
  const double permuted = (rank.resident(rank.tokens) + load.copies) * model.routed_width();
  const Pointwise permute{.fused = {.forward = 1, .backward = 1},
                          .served = {.fused = rank.operand_bytes / rank.activation_bytes}};
  constexpr Pointwise unpermute{.fused = {.forward = 1, .backward = 1}, .served = {.fused = 1}};

  add_stream_norm(out);
  route_tokens(out);
  if (model.shared_ffn_hidden > 0) {
    dense_feed_forward(out, model.shared_ffn_hidden);
  }
  if (model.expert_latent) {
    out.linear({rank.resident(rank.tokens), model.hidden, *model.expert_latent});
  }
  out.pointwise(permute, {permuted});
  rank.dispatcher->dispatch(out, load);
  feed_forward(out, {.tokens = load.tokens,
                     .inputs = model.routed_width(),
                     .outputs = ceil_div(model.expert_width(), rank.expert_tp),
                     .split = load.split,
                     .bias = model.bias,
                     .experts = model.experts / rank.ep,
                     .active_experts = load.active_experts,
                     .fill = load.tokens > 0 ? load.mean_tokens / static_cast<double>(load.tokens) : 1});
  rank.dispatcher->combine(out, load);
  out.pointwise(unpermute, {permuted});
  if (model.expert_latent) {
    out.linear({rank.resident(rank.tokens), *model.expert_latent, model.hidden});
  }
  add_residual(out);
}

} // namespace

PartKind experts_part() {
  return {.applies = [](const catalog::ModelShape& model, PartPlace place,
                        int layer) { return place == PartPlace::feed_forward && model.has_experts(layer); },
          .describe = describe_experts,
          .precedence = 1};
}

} // namespace rackcast::workload
