#pragma once

#include "models/workload/serving/cache_layout.h"
#include "models/workload/serving/prefix_directory.h"
#include "models/workload/serving/request.h"

#include <list>
#include <unordered_map>

namespace rackcast::workload {

/// The keys by which caches know the blocks of a prefix.
std::vector<std::uint64_t> block_keys(const PrefixBlocks& blocks, const PromptPrefix& prefix);

/// The computed blocks of prompts that one KV cache keeps. Requests that hold a block share its pages. A
/// block that none holds stays until its room is needed, and the one that was last used longest ago goes
/// first.
///
/// Only the layers that keep every token share pages. For the others, a block keeps a copy to resume from:
/// its tokens in the windows' layers, and the states at every `snapshot_tokens`.
class PrefixCache {
public:
  /// The arguments must outlive it. It enters its blocks in any `directory`, as those of `target`.
  PrefixCache(const PrefixBlocks& blocks, const CacheLayout& layout, int page_tokens,
              PrefixDirectory* directory = nullptr, int target = 0)
      : blocks_(&blocks), layout_(&layout), page_tokens_(page_tokens), directory_(directory),
        target_(target) {}

  struct Match {
    /// That its cached blocks cover, and that need not be computed: whole pages, short of the last token.
    std::int64_t covered = 0;
    std::int64_t reused = 0;
    /// Of those blocks, which other requests hold already.
    std::int64_t held_pages = 0;
  };
  [[nodiscard]] Match match(const PromptPrefix& prefix, std::int64_t prompt_tokens) const;

  /// Has a request hold its blocks within the first `tokens`, which are computed. Returns the pages of those
  /// that are new to it and that others hold already.
  std::int64_t hold(int request, const PromptPrefix& prefix, std::int64_t tokens);
  [[nodiscard]] bool is_held_by(int request) const { return held_.contains(request); }
  /// Returns the pages that others still hold.
  std::int64_t release(int request, const PromptPrefix& prefix);
  /// Evicts until what it keeps beyond the requests' own pages fits in `pages`, or all the rest is held.
  void shrink_to(std::int64_t pages);

private:
  static constexpr int snapshot_tokens = 512;

  struct Block {
    std::int64_t shared_pages = 0;
    std::int64_t copy_pages = 0;
    int holders = 0;
    std::list<std::uint64_t>::iterator in_unused;
  };

  /// The tokens before block `index`.
  [[nodiscard]] std::int64_t start_of(const PromptPrefix& prefix, int index) const;
  /// A prompt can resume at multiples of this.
  [[nodiscard]] std::int64_t resume_step() const;
  [[nodiscard]] Block block_between(std::int64_t start, std::int64_t end) const;

  const PrefixBlocks* blocks_;
  const CacheLayout* layout_;
  int page_tokens_;
  PrefixDirectory* directory_;
  int target_;
  std::unordered_map<std::uint64_t, Block> cached_;
  /// The next to go is first. A block always comes before the one that it follows in a prompt.
  std::list<std::uint64_t> unused_;
  /// How many blocks each request holds.
  std::unordered_map<int, int> held_;
  /// The unused blocks' shared pages, and all copies.
  std::int64_t kept_pages_ = 0;
};

} // namespace rackcast::workload
