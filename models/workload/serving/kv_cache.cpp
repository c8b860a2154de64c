#include "models/workload/serving/kv_cache.h"

#include <algorithm>

namespace rackcast::workload {

KvCache::KvCache(const ReplicaParts& parts) : parts_(&parts) {
  if (parts.prefixes != nullptr) {
    prefixes_.emplace(*parts.prefixes, parts.sizing.cache, parts.config.engine.kv_block_tokens,
                      parts.directory, parts.index);
  }
}

std::int64_t KvCache::pages_of(int request, std::int64_t stored) const {
  const ServedRequest& asked = parts_->log.requests[request];
  const bool whole = !grows() && parts_->role != PoolRole::prefill;
  return parts_->sizing.cache.pages_for(whole ? asked.input_tokens + asked.output_tokens : stored,
                                        parts_->config.engine.kv_block_tokens);
}

std::int64_t KvCache::pages_to_admit(int request, std::int64_t tokens) const {
  return pages_of(request, tokens) -
         (prefixes_ ? prefixes_->match(prefix_of(request), tokens).held_pages : 0);
}

std::int64_t KvCache::cached_tokens(int request, std::int64_t tokens) const {
  return prefixes_ ? prefixes_->match(prefix_of(request), tokens).reused : 0;
}

std::int64_t KvCache::admit(int request, std::int64_t tokens) {
  if (!prefixes_) {
    take(pages_of(request, tokens));
    return 0;
  }
  const PrefixCache::Match match = prefixes_->match(prefix_of(request), tokens);
  take(pages_of(request, tokens) - prefixes_->hold(request, prefix_of(request), match.covered));
  return match.reused;
}

void KvCache::publish(int request, std::int64_t tokens) {
  // A request may be evicted while a piece of its prompt is still in the pipeline.
  if (prefixes_ && prefixes_->is_held_by(request)) {
    take(-prefixes_->hold(request, prefix_of(request), tokens));
  }
}

void KvCache::release(int request, std::int64_t stored) {
  take((prefixes_ ? prefixes_->release(request, prefix_of(request)) : 0) - pages_of(request, stored));
}

void KvCache::take(std::int64_t pages) {
  used_ += pages;
  parts_->log.now.kv_blocks += parts_->role == PoolRole::prefill ? 0 : pages;
  parts_->counts.peak_kv_blocks = std::max(parts_->counts.peak_kv_blocks, used_);
  if (prefixes_) {
    prefixes_->shrink_to(free_pages());
  }
}

} // namespace rackcast::workload
