#pragma once

#include "models/collective/call.h"
#include "models/gpu/kernel.h"
#include "models/workload/serving/cache_layout.h"
#include "models/workload/serving/config.h"

namespace rackcast::workload {

/// One batch, as far as its cost depends on it. Each part gives operations of its own, and none if it is
/// zero. With data-parallel attention it is that of the group which the others wait for.
struct BatchShape {
  /// Rows of the layers' GEMMs, padding included. For a ResNet, images.
  std::int64_t tokens = 0;
  /// Rows of the output layer.
  std::int64_t answers = 0;
  /// Sequences that add one token, and the keys that they attend to in all.
  std::int64_t decodes = 0;
  std::int64_t decode_keys = 0;
  /// Pieces of prompts, their tokens, and the pairs of a query and a key that they score.
  std::int64_t prompts = 0;
  std::int64_t prompt_tokens = 0;
  double prompt_scores = 0;
  /// Replayed as a CUDA graph.
  bool graph = false;
  /// With data-parallel attention: `tokens`, summed over the groups.
  std::int64_t all_tokens = 0;
  /// With speculation: the sequences for which the draft then proposes tokens. Each of `decodes` counts its
  /// draft tokens among `tokens` and `answers`.
  std::int64_t drafted = 0;

  bool operator==(const BatchShape&) const = default;
};

/// A call among tensor-parallel ranks, or among all of a stage's.
struct StageCall {
  collective::CollectiveCall call;
  bool whole_stage = false;

  bool operator==(const StageCall&) const = default;
};

struct ForwardStep {
  std::variant<gpu::Kernel, StageCall> work;
  /// A kernel's time in this engine over a benchmark's.
  double time_scale = 1;
  /// Of the small kernels that the engine runs with it.
  double extra_seconds = 0;
};

/// A piece of a model, as one rank runs it.
struct ForwardUnit {
  std::vector<ForwardStep> steps;
  int repeats = 1;
  /// Of one repeat. Complete only for a shape with tokens and answers.
  double weight_bytes = 0;
  /// The most that its activations take at a time.
  double activation_bytes = 0;
  /// What one repeat keeps for each sequence.
  CacheLayout cache;
};

/// What a rank of one pipeline stage runs for a batch. Layers that are alike are one unit, even where
/// others lie between them. A draft's units come last. `config` has had choose_for() called.
std::vector<ForwardUnit> forward_pass(const ServeConfig& config, const GpuSpec& gpu, int stage,
                                      const BatchShape& shape);

/// The layers are dealt evenly, with any left over on the first stages. `stage` may be pp.
int first_layer_of(int layers, int pp, int stage);

/// What each rank of a stage copies from its host before a batch, and to it afterwards.
struct HostBytes {
  double in = 0;
  double out = 0;
};
HostBytes host_bytes(const ServeConfig& config, int stage, const BatchShape& shape);

} // namespace rackcast::workload
