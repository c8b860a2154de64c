#pragma once

#include <algorithm>
#include <cstdint>

namespace rackcast::workload {

/// SGLang's guess at the tokens that the running requests have yet to store, for `kv_policy: estimate`. It is
/// a share of those that they may still generate, which shrinks while nothing is evicted. The numbers are the
/// defaults of SGLang 0.5.9.
class GrowthEstimate {
public:
  /// No request counts for more than this.
  static constexpr std::int64_t most_tokens = 4096;

  /// A request of `output` tokens begins or ceases to run, with `left` of them to come.
  void add(std::int64_t output, std::int64_t left) {
    share_ = requests_++ == 0 && output == left ? first_share : share_;
    asked_ += output;
    left_ += left;
  }
  void remove(std::int64_t output, std::int64_t left) {
    --requests_;
    asked_ -= output;
    left_ -= left;
  }
  void count_generated(std::int64_t tokens) { left_ -= tokens; }

  /// For each pass that decodes.
  void learn(bool evicted) {
    constexpr double least_share = 0.14 * first_share;
    constexpr double passes_to_least = 600;
    constexpr double safe_passes = 20;
    share_ = evicted ? std::min((asked_ - left_ + safe_passes * requests_) / (asked_ + 1.0), 1.0)
                     : std::max(share_ - (first_share - least_share) / passes_to_least, least_share);
  }

  /// `new_tokens` are those of the requests admitted to this pass, which count in full.
  [[nodiscard]] double tokens(std::int64_t new_tokens) const {
    return new_tokens +
           share_ * std::max<std::int64_t>(std::min(left_, most_tokens * requests_) - new_tokens, 0);
  }

private:
  static constexpr double first_share = 0.7;

  double share_ = first_share;
  std::int64_t requests_ = 0;
  std::int64_t asked_ = 0;
  std::int64_t left_ = 0;
};

} // namespace rackcast::workload
