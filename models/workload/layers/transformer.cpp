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

/// Forward reads the output and its gate; backward reads both again, and writes their gradients.
constexpr Pointwise output_gate{.fused = {.forward = 3, .backward = 5, .saved = 2},
                                .unfused = {{.forward = 5, .backward = 9, .saved = 2}},
                                .served = {.fused = 3, .unfused = {{2, 3}}}};
/// One value for a whole head costs next to nothing to read.
constexpr Pointwise head_gate{.fused = {.forward = 2, .backward = 3, .saved = 1}, .served = {.fused = 2}};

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
  if (out.model().post_norms) {
    add_norm(out, {.fused = 2}, {out.rank().resident(out.rank().tokens), out.model().hidden});
  }
  out.pointwise(out.model().dropout ? residual_with_dropout : residual, {out.stream()});
}

std::int64_t gate_width(const catalog::ModelShape& model, const AttentionCore& core) {
  if (model.attention_gate == catalog::AttentionGate::none) {
    return 0;
  }
  return core.heads * (model.attention_gate == catalog::AttentionGate::head ? 1 : core.value_dim);
}

AttentionCore with_reach(AttentionCore core, const catalog::ModelShape& model, catalog::Mixer mixer) {
  if (mixer == catalog::Mixer::sliding) {
    core.reach = AttentionCore::Reach::window;
    core.span = model.sliding_window;
  } else if (mixer == catalog::Mixer::chunked) {
    core.reach = AttentionCore::Reach::chunk;
    core.span = model.attention_chunk;
  } else if (is_sparse(mixer)) {
    core.reach = AttentionCore::Reach::chosen;
    core.span = model.indexer.top_k;
  }
  return core;
}

int mixer_variant(const catalog::ModelShape& model, int layer) {
  return static_cast<int>(model.mixer_of(layer));
}

catalog::Mixer mixer_in(const PartWriter& out) {
  return static_cast<catalog::Mixer>(out.part().variant);
}

void attend_heads(PartWriter& out, const AttentionCore& core) {
  const catalog::ModelShape& model = out.model();
  const std::int64_t tokens = out.rank().tokens;
  const double queries = 1.0 * core.heads * core.head_dim;
  const double keys_and_values = 1.0 * core.kv_heads * (core.head_dim + core.value_dim);
  const double queries_and_keys = queries + keys_and_values / 2;
  out.pointwise(
      rotate_and_cache(model.rotary_fraction * core.rotated_width / queries_and_keys, core.cached_width),
      {model.learned_positions == 0 && model.rotary_fraction > 0 ? tokens * queries_and_keys : 0});
  out.pointwise(split_heads, {tokens * (queries + keys_and_values)});
  out.within(catalog::Module::core_attn, [&] { out.attention(core); });
  out.vectors(model.attention_sinks ? core.heads : 0);
  const double outputs = 1.0 * tokens * core.heads * core.value_dim;
  if (model.attention_gate != catalog::AttentionGate::none) {
    out.pointwise(model.attention_gate == catalog::AttentionGate::head ? head_gate : output_gate, {outputs});
  }
  out.pointwise(attention_output, {outputs});
}

void attend(PartWriter& out, const AttentionCore& core) {
  attend_heads(out, core);
  out.linear({out.rank().tokens, core.heads * core.value_dim, out.model().hidden, Linear::Split::row,
              out.model().bias});
}

void activate(PartWriter& out, double elements) {
  out.pointwise(out.model().gated_mlp ? gated_activation : plain_activation(out.model().bias), {elements});
}

void feed_forward(PartWriter& out, Linear up) {
  const bool gated = out.model().gated_mlp;
  Linear down = up;
  std::swap(down.inputs, down.outputs);
  down.split = up.split == Linear::Split::none ? up.split : Linear::Split::row;
  up.pieces.assign(gated ? 2 : 1, up.outputs);
  up.outputs *= gated ? 2 : 1;
  const auto widen = [&] { out.linear(up); };
  const auto activation = [&] { activate(out, 1.0 * down.active_experts * down.tokens * down.inputs); };
  if (up.experts > 0) {
    out.within(catalog::Module::expert_fc1, widen);
    out.within(catalog::Module::moe_act, activation);
  } else {
    widen();
    activation();
  }
  out.linear(down);
}

void dense_feed_forward(PartWriter& out, int width) {
  feed_forward(out, {out.rank().tokens, out.model().hidden, ceil_div(width, out.rank().tp),
                     Linear::Split::column, out.model().bias});
}

} // namespace rackcast::workload
