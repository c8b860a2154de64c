#pragma once

#include "models/workload/serving/config.h"

// How each engine divides a GPU's memory. Every `config` has had choose_for() called.
namespace rackcast::workload {

/// What a GPU holds beside its KV cache.
struct GpuContents {
  double weights = 0;
  /// At the peak of the largest pass.
  double activations = 0;
  double communicators = 0;

  [[nodiscard]] double bytes() const { return weights + activations + communicators; }
};

/// NCCL's buffers, for an engine whose `kv_fraction` must cover them. The others' margins have room for them.
double communicator_bytes(const ServeConfig& config, const GpuSpec& gpu);

/// The engine's own, or its default for passes of `batch_tokens`.
double kv_fraction(const ServeConfig& config, const GpuSpec& gpu, std::int64_t batch_tokens);

/// The bytes that the engine gives to the KV cache. Negative if the rest takes more than the engine allows.
double kv_cache_budget(const ServeConfig& config, const GpuSpec& gpu, const GpuContents& contents,
                       double fraction);

} // namespace rackcast::workload
