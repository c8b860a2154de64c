#pragma once

#include "models/workload/serving/batchers.h"
#include "models/workload/serving/prefix_cache.h"

namespace rackcast::workload {

/// The pages of one KV cache. Pages that requests share count once, and cached ones that none holds are free.
class KvCache {
public:
  /// `parts` must outlive it.
  explicit KvCache(const ReplicaParts& parts);

  /// Whether requests take pages as they decode, and not all on admission.
  [[nodiscard]] bool grows() const { return parts_->config.engine.kv_policy != catalog::KvPolicy::reserve; }
  [[nodiscard]] std::int64_t free_pages() const { return parts_->sizing.kv_blocks - used_; }
  /// What a request would add to the pages in use, if it stored `tokens`.
  [[nodiscard]] std::int64_t pages_to_admit(int request, std::int64_t tokens) const;
  /// How much of a prompt of `tokens` it would not have to compute.
  [[nodiscard]] std::int64_t cached_tokens(int request, std::int64_t tokens) const;

  /// Takes the pages for a prompt of `tokens`, and returns how many of those tokens are cached.
  std::int64_t admit(int request, std::int64_t tokens);
  /// The request's first `tokens` have been computed, so later requests may share them.
  void publish(int request, std::int64_t tokens);
  void release(int request, std::int64_t stored);
  /// For sequences that grow. A negative count gives pages back.
  void take(std::int64_t pages);

private:
  [[nodiscard]] std::int64_t pages_of(int request, std::int64_t stored) const;
  [[nodiscard]] const PromptPrefix& prefix_of(int request) const {
    return parts_->log.requests[request].prefix;
  }

  const ReplicaParts* parts_;
  std::optional<PrefixCache> prefixes_;
  std::int64_t used_ = 0;
};

} // namespace rackcast::workload
