#pragma once

#include "models/workload/serving/cache_layout.h"
#include "models/workload/serving/config.h"

#include <vector>

namespace rackcast::workload {

/// A request that is past its prompt.
struct DecodingSequence {
  int request = 0;
  /// Tokens in the KV cache, and tokens still to generate.
  std::int64_t stored = 0;
  std::int64_t left = 0;
};

/// The sequences that decode together in one lane. With a uniform cache and no speculation, a step costs the
/// same however many there are.
class DecodingSet {
public:
  /// `seed` decides which draft tokens are accepted.
  DecodingSet(int page_tokens, const std::optional<Speculation>& speculation, std::uint64_t seed);

  [[nodiscard]] std::int64_t size() const { return std::ssize(members_); }
  [[nodiscard]] std::int64_t stored() const { return stored_; }
  /// The further pages that the next step writes to, with its draft tokens.
  [[nodiscard]] std::int64_t new_pages(const CacheLayout& cache) const;
  /// The pages that its stored tokens fill. This looks at every sequence.
  [[nodiscard]] std::int64_t pages(const CacheLayout& cache) const;

  void add(const DecodingSequence& sequence);
  DecodingSequence take_newest();
  /// Returns the tokens that were generated. Those that have all of theirs stay until they are taken.
  std::int64_t step();
  std::optional<DecodingSequence> take_finished();

private:
  /// As it would have been at step zero, so that a step need not touch it.
  struct Member {
    DecodingSequence at_zero;
    std::int64_t joined = 0;
  };

  static bool ends_later(const Member& one, const Member& other);
  [[nodiscard]] std::size_t phase_of(std::int64_t tokens) const;
  [[nodiscard]] std::int64_t accepted_drafts(int request, std::int64_t stored) const;
  DecodingSequence take_last();

  /// The chance that at least one draft token is accepted, at least two, and so on.
  std::vector<double> chances_;
  std::uint64_t seed_;
  std::int64_t step_ = 0;
  std::int64_t joined_ = 0;
  std::int64_t stored_ = 0;
  /// Without speculation, a heap with the first to end on top. With it, the finished ones come last.
  std::vector<Member> members_;
  /// Without speculation: how many had each number of tokens in their last page at step zero.
  std::vector<int> phases_;
};

} // namespace rackcast::workload
