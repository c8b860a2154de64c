#include "models/workload/layers/recurrence.h"
#include "models/workload/layers/transformer.h"

namespace rackcast::workload {
namespace {

/// One kernel finds each chunk's own state in FP32, one passes the states on, and one makes the outputs.
constexpr ChunkedScan mamba2_scan{.chunk = 128,
                                  .key_products = 0,
                                  .value_products = 1,
                                  .state_products = 2,
                                  .key_passes = 4,
                                  .value_passes = 3,
                                  .score_passes = 0,
                                  .state_passes = 6};

/// Mamba-2. Its B and C are the keys and queries, which a group of heads shares.
void describe_mamba2(PartWriter& out) {
  const catalog::ModelShape& model = out.model();
  const std::int64_t tokens = out.rank().tokens;
  const StateHeads own{out};

  add_stream_norm(out);
  // The gate, the inputs with B and C, and each head's time step.
  out.linear({tokens, model.hidden, own.values + own.channels() + own.heads, Linear::Split::column});
  convolve_tokens(out, own.channels(), false);
  // The convolution's bias, and each head's A, D and bias of the time step.
  out.vectors(own.channels() + 3.0 * own.heads);
  scan_tokens(out, own.key_heads, own.channels(), kernel_of<mamba2_scan>);
  finish_recurrence(out, own.values);
}

} // namespace

PartKind mamba2_part() {
  return recurrent_part<catalog::Mixer::mamba2>(describe_mamba2);
}

} // namespace rackcast::workload
