#pragma once

#include "models/workload/serving/cache_layout.h"
#include "models/workload/serving/config.h"

namespace rackcast::workload {

/// A replica's limits, with every default filled in, and the memory of its fullest GPU. With data-parallel
/// attention, the limits and the cache are those of each group.
struct ReplicaSizing {
  int max_batch = 1;
  /// Zero for a fixed-shape model.
  std::int64_t max_batch_tokens = 0;
  std::int64_t kv_blocks = 0;
  CacheLayout cache;

  double weight_bytes = 0;
  double activation_bytes = 0;
  double kv_bytes = 0;
  double communicator_bytes = 0;

  [[nodiscard]] double bytes() const {
    return weight_bytes + activation_bytes + kv_bytes + communicator_bytes;
  }
};

/// Throws CannotFinish, with what would fit, if the model or its longest request does not. `job` is its name,
/// and `whole_gpu` is false on a share of one.
ReplicaSizing size_replica(const ServeConfig& config, const GpuSpec& gpu,
                           std::span<const ServedRequest> requests, const std::string& job, bool whole_gpu);

/// The smallest form of a replica that fits: unless `kv_tokens` is given, its cache holds one longest
/// request.
ReplicaSizing least_replica(ServeConfig config, const GpuSpec& gpu, std::span<const ServedRequest> requests,
                            const std::string& job);

} // namespace rackcast::workload
