#include "models/workload/serving/prefix_cache.h"

#include "sim/hash.h"

#include <algorithm>
#include <cmath>

namespace rackcast::workload {
namespace {

std::uint64_t block_key(const PrefixBlocks& blocks, const PromptPrefix& prefix, int index) {
  return hash_of(blocks.hashes[prefix.first_block + index], prefix.lap);
}

} // namespace

std::vector<std::uint64_t> block_keys(const PrefixBlocks& blocks, const PromptPrefix& prefix) {
  std::vector<std::uint64_t> keys(ceil_div(prefix.tokens, blocks.block_tokens));
  for (int index = 0; index < std::ssize(keys); ++index) {
    keys[index] = block_key(blocks, prefix, index);
  }
  return keys;
}

std::int64_t PrefixCache::start_of(const PromptPrefix& prefix, int index) const {
  return std::min<std::int64_t>(std::int64_t{index} * blocks_->block_tokens, prefix.tokens);
}

std::int64_t PrefixCache::resume_step() const {
  return layout_->state_bytes > 0 ? round_up(snapshot_tokens, page_tokens_) : page_tokens_;
}

PrefixCache::Block PrefixCache::block_between(std::int64_t start, std::int64_t end) const {
  const auto pages = [&](double bytes, std::int64_t step) {
    const double each = bytes / (layout_->token_bytes() * page_tokens_);
    const std::int64_t steps_before = start / step;
    const std::int64_t steps_after = end / step;
    return std::llround(std::floor(each * steps_after) - std::floor(each * steps_before));
  };
  return {.shared_pages = pages(layout_->full_bytes * page_tokens_, page_tokens_),
          .copy_pages = pages(layout_->window_bytes * page_tokens_, page_tokens_) +
                        pages(layout_->state_bytes, resume_step())};
}

PrefixCache::Match PrefixCache::match(const PromptPrefix& prefix, std::int64_t prompt_tokens) const {
  Match match;
  for (int index = 0; match.covered < prefix.tokens; match.covered = start_of(prefix, ++index)) {
    const auto found = cached_.find(block_key(*blocks_, prefix, index));
    if (found == cached_.end()) {
      break;
    }
    match.held_pages += found->second.holders > 0 ? found->second.shared_pages : 0;
  }
  match.reused = std::min(match.covered, prompt_tokens - 1) / resume_step() * resume_step();
  return match;
}

std::int64_t PrefixCache::hold(int request, const PromptPrefix& prefix, std::int64_t tokens) {
  std::int64_t held_pages = 0;
  for (int& index = held_[request];
       start_of(prefix, index) < prefix.tokens && start_of(prefix, index + 1) <= tokens; ++index) {
    const auto [entry, is_new] = cached_.try_emplace(block_key(*blocks_, prefix, index));
    Block& block = entry->second;
    if (is_new) {
      block = block_between(start_of(prefix, index), start_of(prefix, index + 1));
      kept_pages_ += block.copy_pages;
      if (directory_ != nullptr) {
        directory_->add(entry->first, target_);
      }
    } else if (block.holders == 0) {
      unused_.erase(block.in_unused);
      kept_pages_ -= block.shared_pages;
    } else {
      held_pages += block.shared_pages;
    }
    ++block.holders;
  }
  return held_pages;
}

std::int64_t PrefixCache::release(int request, const PromptPrefix& prefix) {
  std::int64_t held_pages = 0;
  for (int index = held_.extract(request).mapped() - 1; index >= 0; --index) {
    const std::uint64_t key = block_key(*blocks_, prefix, index);
    if (Block& block = cached_.at(key); --block.holders > 0) {
      held_pages += block.shared_pages;
    } else {
      block.in_unused = unused_.insert(unused_.end(), key);
      kept_pages_ += block.shared_pages;
    }
  }
  return held_pages;
}

void PrefixCache::shrink_to(std::int64_t pages) {
  for (; kept_pages_ > pages && !unused_.empty(); unused_.pop_front()) {
    const Block block = cached_.extract(unused_.front()).mapped();
    kept_pages_ -= block.shared_pages + block.copy_pages;
    if (directory_ != nullptr) {
      directory_->remove(unused_.front(), target_);
    }
  }
}

} // namespace rackcast::workload
