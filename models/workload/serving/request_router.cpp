#include "models/workload/serving/request_router.h"

#include <algorithm>
#include <limits>

namespace rackcast::workload {

RequestRouter::RequestRouter(int targets, RequestRouting policy, bool keeps_directory)
    : policy_(targets > 1 ? policy : RequestRouting::round_robin), loads_(targets) {
  if (policy_ == RequestRouting::cache_aware && keeps_directory) {
    directory_.emplace(targets);
  }
  for (int target = 0; orders_by_load() && target < targets; ++target) {
    by_load_.add(target, 0);
  }
}

int RequestRouter::choose(const std::function<double(int)>& cached_share,
                          std::span<const std::uint64_t> blocks) {
  const int in_turn = (last_ + 1) % static_cast<int>(loads_.size());
  return last_ = policy_ == RequestRouting::round_robin    ? in_turn
                 : policy_ == RequestRouting::least_loaded ? by_load_.least(in_turn)
                                                           : best_cached(in_turn, cached_share, blocks);
}

void RequestRouter::add_load(int target, int requests) {
  if (orders_by_load()) {
    by_load_.change(target, loads_[target], loads_[target] + requests);
  }
  loads_[target] += requests;
  if (directory_) {
    directory_->set_load(target, loads_[target]);
  }
}

int RequestRouter::best_cached(int in_turn, const std::function<double(int)>& cached_share,
                               std::span<const std::uint64_t> blocks) {
  // The load that a whole cached prompt makes up for. Without a bound, a prefix that all requests share would
  // draw them all to the first target that had it.
  constexpr double requests_a_prompt = 8;
  const auto count = static_cast<int>(loads_.size());
  // A cost, and how long the target would wait for its turn.
  std::pair best{std::numeric_limits<double>::infinity(), 0};
  const auto consider = [&](int target) {
    best = std::min(best, {loads_[target] - requests_a_prompt * cached_share(target),
                           (target - in_turn + count) % count});
  };
  if (directory_) {
    // Any other target has no more of the prompt than one of these, and no less load.
    consider(by_load_.least(in_turn));
    std::ranges::for_each(directory_->least_loaded_holders(blocks, in_turn), consider);
  } else {
    for (int target = 0; target < count; ++target) {
      consider(target);
    }
  }
  return (in_turn + best.second) % count;
}

} // namespace rackcast::workload
