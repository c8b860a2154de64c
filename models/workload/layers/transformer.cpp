#include "models/workload/layers/transformer.h"

#include "sim/arithmetic.h"

namespace rackcast::workload {
namespace {

constexpr TrainingTraffic fused_norm{.forward = 2, .backward = 4, .saved = 1};
/// PyTorch has a fused LayerNorm, but builds RMSNorm from six kernels in FP32.
constexpr TrainingTraffic unfused_rms_norm{.forward = 14, .backward = 26, .saved = 3};
/// An engine leaves the residual sum to the next norm, which then reads two tensors and writes two.
constexpr ServingTraffic add_and_norm{.fused = 4, .unfused = {{3, 2}}, .feeds_gemm = true};

constexpr Pointwise residual{.fused = {.forward = 3, .backward = 3}};
/// Dropout adds a mask of a byte an element, and a backward kernel.
constexpr Pointwise residual_with_dropout{.fused = {.forward = 3.5, .backward = 5.5, .saved = 0.5}};

/// The gradients of queries, keys and values are put back together.
constexpr Pointwise split_heads{.fused = {.backward = 2}};
/// A fused attention kernel quantises its own output.
constexpr Pointwise attention_output{.served = {.feeds_gemm = true}};

/// Forward reads gate and up and writes y; backward reads dy, gate and up, and writes two gradients.
constexpr Pointwise gated_activation{.fused = {.forward = 3, .backward = 5, .saved = 2, .scratch = 2},
                                     .unfused = {{.forward = 5, .backward = 9, .saved = 3, .scratch = 2}},
                                     .served = {.fused = 3, .unfused = {{2, 3}}, .feeds_gemm = true}};

/// A bias's gradient reads dy once more. An engine with fusion makes the activation the GEMM's epilogue.
constexpr Pointwise plain_activation(bool bias) {
  return {.fused = {.forward = 2, .backward = bias ? 4.0 : 3.0, .saved = 1, .scratch = 1},
          .served = {.unfused = {{2}}, .feeds_gemm = true}};
}

/// Training rewrites whole heads, and an engine only the `share` of them that carries positions. Unfused,
/// that takes two products, a swap of halves and a sum.
constexpr Pointwise rotate_and_cache(double share, std::int64_t cached_width) {
  return {.fused = {.forward = 2, .backward = 2},
          .unfused = {{.forward = 8, .backward = 8}},
          .served = {.fused = 2 * share,
                     .unfused = {{2 * share, 2 * share, 2 * share, 3 * share}},
                     .cached_width = cached_width}};
}

} // namespace

void add_norm(PartWriter& out, const ServingTraffic& served, NormRows first, NormRows second) {
  const bool layer_norm = out.model().norm == catalog::NormKind::layer;
  out.pointwise({fused_norm, layer_norm ? fused_norm : unfused_rms_norm, served},
                {1.0 * first.rows * first.width, 1.0 * second.rows * second.width});
  out.vectors((layer_norm ? 2.0 : 1.0) * (first.width + second.width));
}

void add_stream_norm(PartWriter& out) {
  out.within(catalog::Module::layernorm, [&] {
    add_norm(out, add_and_norm, {out.rank().resident(out.rank().tokens), out.model().hidden});
  });
}

void add_residual(PartWriter& out) {
  out.pointwise(out.model().dropout ? residual_with_dropout : residual, {out.stream()});
}

void attend(PartWriter& out, const AttentionCore& core) {
  const catalog::ModelShape& model = out.model();
  const std::int64_t tokens = out.rank().tokens;
  const double queries = 1.0 * core.heads * core.head_dim;
  const double keys_and_values = 1.0 * core.kv_heads * (core.head_dim + core.value_dim);
  const double queries_and_keys = queries + keys_and_values / 2;
  out.pointwise(rotate_and_cache(core.rotated_width / queries_and_keys, core.cached_width),
                {model.learned_positions == 0 ? tokens * queries_and_keys : 0});
  out.pointwise(split_heads, {tokens * (queries + keys_and_values)});
  out.within(catalog::Module::core_attn, [&] { out.attention(core); });
  out.pointwise(attention_output, {1.0 * tokens * core.heads * core.value_dim});
  out.linear({tokens, core.heads * core.value_dim, model.hidden, Linear::Split::row, model.bias});
}

void feed_forward(PartWriter& out, Linear up) {
  const bool gated = out.model().gated_mlp;
  Linear down = up;
  std::swap(down.inputs, down.outputs);
  down.split = up.split == Linear::Split::none ? up.split : Linear::Split::row;
  up.pieces.assign(gated ? 2 : 1, up.outputs);
  up.outputs *= gated ? 2 : 1;
  const auto widen = [&] { out.linear(up); };
  const auto activate = [&] {
    out.pointwise(gated ? gated_activation : plain_activation(up.bias),
                  {1.0 * down.active_experts * down.tokens * down.inputs});
  };
  if (up.experts > 0) {
    out.within(catalog::Module::expert_fc1, widen);
    out.within(catalog::Module::moe_act, activate);
  } else {
    widen();
    activate();
  }
  out.linear(down);
}

void dense_feed_forward(PartWriter& out, int width) {
  feed_forward(out, {out.rank().tokens, out.model().hidden, ceil_div(width, out.rank().tp),
                     Linear::Split::column, out.model().bias});
}

} // namespace rackcast::workload
