#include "models/workload/layers/recurrence.h"
#include "models/workload/layers/transformer.h"

namespace rackcast::workload {
namespace {

/// flash-linear-attention's kernels: the keys' products with each other, their triangular solve, the
/// corrected keys and values, the chunks' states, and the outputs.
constexpr ChunkedScan gated_delta_scan{.chunk = 64,
                                       .key_products = 3,
                                       .value_products = 2,
                                       .state_products = 3,
                                       .key_passes = 7,
                                       .value_passes = 6,
                                       .score_passes = 2,
                                       .state_passes = 2};

/// Gated DeltaNet, as in Qwen3-Next and Qwen3.5. Queries and keys are normalised and copied to every value
/// head.
void describe_gated_delta(PartWriter& out) {
  const catalog::ModelShape& model = out.model();
  const std::int64_t tokens = out.rank().tokens;
  const StateHeads own{out};

  add_stream_norm(out);
  // Queries, keys and values; the output's gate; and each head's decay and step.
  out.linear({tokens, model.hidden, own.channels() + own.values + 2 * own.heads, Linear::Split::column});
  convolve_tokens(out, own.channels(), true);
  out.pointwise({.fused = {.forward = 2, .backward = 3}},
                {2.0 * tokens * own.heads * model.recurrent.key_dim});
  out.vectors(2.0 * own.heads);
  scan_tokens(out, own.heads, own.channels(), kernel_of<gated_delta_scan>);
  finish_recurrence(out, model.recurrent.value_dim);
}

} // namespace

PartKind gated_delta_part() {
  return recurrent_part<catalog::Mixer::gated_delta>(describe_gated_delta);
}

} // namespace rackcast::workload
