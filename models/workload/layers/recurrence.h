#pragma once

#include "models/workload/layers/part.h"

// What linear attention and Mamba-2 have in common: each head carries a matrix from token to token.
namespace rackcast::workload {

/// A rank's share of the heads. It has at least one whole key head.
struct StateHeads {
  std::int64_t heads;
  std::int64_t key_heads;
  /// Of one token's keys, and so of its queries; and of its values, and so of its outputs.
  std::int64_t keys;
  std::int64_t values;

  explicit StateHeads(const PartWriter& out);
  /// Of queries, keys and values together.
  [[nodiscard]] std::int64_t channels() const { return 2 * keys + values; }
};

/// Prompts and training go chunk by chunk: a chunk's tokens attend to each other, and the state carries the
/// rest. This is what the forward pass does for one token of one head.
struct ChunkedScan {
  int chunk;
  /// Products with the chunk's other tokens, each as wide as a key or a value, and products with the state.
  int key_products;
  int value_products;
  int state_products;
  /// The times that it reads or writes a key's worth, a value's worth, a row of the chunk's scores, and its
  /// share of the chunk's state. A pass in FP32 counts twice.
  double key_passes;
  double value_passes;
  double score_passes;
  double state_passes;
};

/// Decoding reads and writes each head's whole state.
gpu::Kernel scan_kernel(const ChunkedScan& scan, const gpu::Attention& full);
/// The same, as an AttentionCore's `kernel`.
template <const ChunkedScan& Scan>
// NOLINTNEXTLINE(performance-unnecessary-value-param): the signature is AttentionCore's.
gpu::Kernel kernel_of(const catalog::ModelShape& /*model*/, gpu::Attention full) {
  return scan_kernel(Scan, full);
}

/// The depthwise convolution along the sequence, with its activation. `saved` is false where the backward
/// pass runs it again.
void convolve_tokens(PartWriter& out, std::int64_t channels, bool saved);
/// The scan, on `key_heads` different queries and keys. A convolution's last inputs, of `convolved` channels,
/// are part of a sequence's state.
void scan_tokens(PartWriter& out, std::int64_t key_heads, std::int64_t convolved,
                 decltype(AttentionCore::kernel) kernel);
/// The gated norm with `weights` parameters, the output projection and the residual sum.
void finish_recurrence(PartWriter& out, std::int64_t weights);

/// The kind of part for the layers whose mixer is `Kind`.
template <catalog::Mixer Kind>
PartKind recurrent_part(void (*describe)(PartWriter& out)) {
  return {.applies =
              [](const catalog::ModelShape& model, PartPlace place, int layer) {
                return place == PartPlace::mixer && model.is_transformer() && model.mixer_of(layer) == Kind;
              },
          .describe = describe};
}

} // namespace rackcast::workload
