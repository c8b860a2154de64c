#include "models/workload/layers/dispatchers.h"
#include "models/workload/layers/transformer.h"
#include "sim/arithmetic.h"

namespace rackcast::workload {
namespace {

void route_tokens(PartWriter& out) {
  const catalog::ModelShape& model = out.model();
  const std::int64_t tokens = out.rank().resident(out.rank().tokens);
  out.linear({.tokens = tokens, .inputs = model.hidden, .outputs = model.experts, .quantisable = false});
  // In training the scores, their top k, and the balancing loss are many small
  // kernels. An engine has one, in FP32.
  const Pointwise choose{.fused = {.forward = 2, .backward = 2, .saved = 0.5, .kernels = 4},
                         .served = {.fused = 2 * out.rank().fp32()}};
  out.pointwise(choose, {1.0 * tokens * model.experts});
}

void add_shared_experts(PartWriter& out) {
  if (out.model().shared_ffn_hidden > 0) {
    out.within(catalog::Module::shared_experts,
               [&] { dense_feed_forward(out, out.model().shared_ffn_hidden); });
  }
}

void add_experts(PartWriter& out) {
  const catalog::ModelShape& model = out.model();
  const RankShape& rank = out.rank();
  const ExpertLoad load = rank.dispatcher->load(model, rank);
  out.within(catalog::Module::moe_router, [&] {
    route_tokens(out);
    if (model.expert_latent) {
      out.linear({rank.resident(rank.tokens), model.hidden, *model.expert_latent});
    }
  });
  rank.dispatcher->dispatch(out, load, add_shared_experts);
  feed_forward(out, {.tokens = load.tokens,
                     .inputs = model.routed_width(),
                     .outputs = ceil_div(model.expert_width(), rank.expert_tp),
                     .split = load.split,
                     .bias = model.bias,
                     .experts = model.experts / rank.ep,
                     .active_experts = load.active_experts,
                     .fill = load.tokens > 0 ? load.mean_tokens / static_cast<double>(load.tokens) : 1,
                     .ragged = load.ragged});
  rank.dispatcher->combine(out, load);
  if (model.expert_latent) {
    out.linear({rank.resident(rank.tokens), *model.expert_latent, model.hidden});
  }
}

void describe_experts(PartWriter& out) {
  add_stream_norm(out);
  out.within(catalog::Module::moe, [&] { add_experts(out); });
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
