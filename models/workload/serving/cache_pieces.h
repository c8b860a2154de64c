#pragma once

#include "models/workload/serving/cache_layout.h"
#include "models/workload/serving/config.h"

#include <vector>

namespace rackcast::workload {

/// A part of a request's KV cache that one rank of a decoding replica takes from one of a prefilling replica.
/// Ranks are counted within their tensor-parallel groups.
struct CachePiece {
  int from_stage = 0;
  /// Any of the `holders` ranks from this one on can send it, since each has a copy.
  int from_rank = 0;
  int holders = 1;
  int to_stage = 0;
  int to_rank = 0;
  CacheLayout kept;

  /// After a prompt of `tokens`. A window sends only its last tokens, and a state is the same at any length.
  [[nodiscard]] double bytes(std::int64_t tokens) const {
    const auto within = [tokens](int window) { return std::min<std::int64_t>(tokens, window); };
    return kept.full_bytes * tokens + (kept.window_bytes - kept.short_window_bytes) * within(kept.window) +
           kept.short_window_bytes * within(kept.short_window) + kept.state_bytes;
  }
};

/// Pairs the ranks by the layers and heads that they hold, so that each rank of `to` gets all that it keeps.
/// Both have had choose_for() called.
std::vector<CachePiece> cache_pieces(const ServeConfig& from, const ServeConfig& to, const GpuSpec& gpu);

} // namespace rackcast::workload
