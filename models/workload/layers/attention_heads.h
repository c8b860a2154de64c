#pragma once

#include "models/workload/layers/part.h"

// What the parts with softmax attention have in common.
namespace rackcast::workload {

/// A rank's share of a layer's multi-head or grouped-query attention. It has at least one whole KV head.
class GroupedHeads {
public:
  /// For the part that `out` is describing, whose variant is its mixer. `out` must outlive it.
  explicit GroupedHeads(PartWriter& out);

  [[nodiscard]] const AttentionCore& core() const { return core_; }
  /// The projection to queries, keys, values and the gate.
  [[nodiscard]] Linear projection() const;
  /// What comes between that and attention: the heads' norms, and an indexer.
  void prepare() const;

private:
  PartWriter* out_;
  AttentionCore core_;
};

/// Sparse attention's indexer (DeepSeek-AI, 2025), which every tensor-parallel rank runs whole. Its queries
/// are projected from the latent query if there is one, and otherwise from the residual stream.
void add_indexer(PartWriter& out);

} // namespace rackcast::workload
