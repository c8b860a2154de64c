#include "models/workload/layers/recurrence.h"
#include "models/workload/layers/transformer.h"

namespace rackcast::workload {
namespace {

/// One kernel, which keeps the state on the chip.
constexpr ChunkedScan lightning_scan{.chunk = 256,
                                     .key_products = 1,
                                     .value_products = 1,
                                     .state_products = 2,
                                     .key_passes = 2,
                                     .value_passes = 2,
                                     .score_passes = 0,
                                     .state_passes = 0};

/// Lightning attention, as in MiniMax-01 and M1: a fixed decay for each head, and no convolution.
void describe_lightning(PartWriter& out) {
  const catalog::ModelShape& model = out.model();
  const std::int64_t tokens = out.rank().tokens;
  const StateHeads own{out};

  add_stream_norm(out);
  out.linear({tokens, model.hidden, own.channels() + own.values, Linear::Split::column});
  // Queries, keys and values pass through the activation.
  out.pointwise({.fused = {.forward = 2, .backward = 3, .saved = 1}, .served = {.fused = 2}},
                {1.0 * tokens * own.channels()});
  scan_tokens(out, own.key_heads, 0, kernel_of<lightning_scan>);
  finish_recurrence(out, own.values);
}

} // namespace

PartKind lightning_part() {
  return recurrent_part<catalog::Mixer::lightning>(describe_lightning);
}

} // namespace rackcast::workload
