#include "models/workload/layers/recurrence.h"
#include "models/workload/layers/transformer.h"

namespace rackcast::workload {
namespace {

/// As for gated DeltaNet, but each of a key's channels has its own decay, which every kernel reads in FP32.
constexpr ChunkedScan kimi_delta_scan{.chunk = 64,
                                      .key_products = 3,
                                      .value_products = 2,
                                      .state_products = 3,
                                      .key_passes = 17,
                                      .value_passes = 6,
                                      .score_passes = 4,
                                      .state_passes = 2};

/// Kimi Delta Attention. The decays and the output's gate each come through a projection of low rank.
void describe_kimi_delta(PartWriter& out) {
  const catalog::ModelShape& model = out.model();
  const std::int64_t tokens = out.rank().tokens;
  const StateHeads own{out};

  add_stream_norm(out);
  const int rank = model.recurrent.value_dim;
  out.linear({tokens, model.hidden, own.channels() + own.heads, Linear::Split::column});
  out.linear({out.rank().resident(tokens), model.hidden, 2L * rank});
  out.linear({tokens, rank, own.keys, Linear::Split::column});
  out.linear({tokens, rank, own.values, Linear::Split::column});
  convolve_tokens(out, own.channels(), true);
  // Queries and keys are normalised, and the decays are summed along each chunk.
  out.pointwise({.fused = {.forward = 2, .backward = 3}}, {3.0 * tokens * own.keys});
  out.vectors(1.0 * own.keys + own.heads);
  scan_tokens(out, own.heads, own.channels(), kernel_of<kimi_delta_scan>);
  finish_recurrence(out, rank);
}

} // namespace

PartKind kimi_delta_part() {
  return recurrent_part<catalog::Mixer::kda>(describe_kimi_delta);
}

} // namespace rackcast::workload
