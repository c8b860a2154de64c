#pragma once

#include "models/workload/layers/part.h"

// What the parts of a transformer have in common.
namespace rackcast::workload {

/// A tensor that is normalised row by row.
struct NormRows {
  std::int64_t rows = 0;
  int width = 0;
};

/// The model's norm and its weights, for one tensor or for two that one projection has made.
void add_norm(PartWriter& out, const ServingTraffic& served, NormRows first, NormRows second = {});

/// The norm with which each half of a layer begins, and the sum with which it ends.
void add_stream_norm(PartWriter& out);
void add_residual(PartWriter& out);

/// The outputs of the projection to attention's gate; zero without one.
std::int64_t gate_width(const catalog::ModelShape& model, const AttentionCore& core);
/// Sets the keys that the queries of a layer with `mixer` see.
AttentionCore with_reach(AttentionCore core, const catalog::ModelShape& model, catalog::Mixer mixer);
/// The `variant` of a part that serves several mixers, and the mixer that it stands for.
int mixer_variant(const catalog::ModelShape& model, int layer);
catalog::Mixer mixer_in(const PartWriter& out);

/// What follows the projections to queries, keys and values: positions, the KV cache, attention itself, and
/// its gate. attend() adds the output projection.
void attend_heads(PartWriter& out, const AttentionCore& core);
void attend(PartWriter& out, const AttentionCore& core);

/// The model's activation, with this many elements as its result.
void activate(PartWriter& out, double elements);

/// Two projections around the model's activation. `up` has the MLP's width as its outputs, and a column split
/// or none.
void feed_forward(PartWriter& out, Linear up);
/// The same for every token, with `width` split among the tensor-parallel ranks.
void dense_feed_forward(PartWriter& out, int width);

/// Looks up the tokens' embeddings. With `tied`, the table is counted elsewhere.
void embed_tokens(PartWriter& out, bool tied);
/// The last norm, the output layer, and the loss or the sampling. With `tied`, the output layer's weights are
/// counted elsewhere.
void predict_tokens(PartWriter& out, bool tied);

} // namespace rackcast::workload
