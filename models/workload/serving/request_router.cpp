#include "models/workload/serving/request_router.h"

#include <limits>

namespace rackcast::workload {

RequestRouter::RequestRouter(int targets, RequestRouting policy)
    : policy_(targets > 1 ? policy : RequestRouting::round_robin), loads_(targets) {
  for (int target = 0; policy_ == RequestRouting::least_loaded && target < targets; ++target) {
    by_load_.emplace_hint(by_load_.end(), 0, target);
  }
}

int RequestRouter::choose(const std::function<double(int)>& cached_share) {
  const int in_turn = (last_ + 1) % static_cast<int>(loads_.size());
  return last_ = policy_ == RequestRouting::round_robin    ? in_turn
                 : policy_ == RequestRouting::least_loaded ? least_loaded(in_turn)
                                                           : best_cached(in_turn, cached_share);
}

void RequestRouter::add_load(int target, int requests) {
  if (policy_ == RequestRouting::least_loaded) {
    auto entry = by_load_.extract({loads_[target], target});
    entry.value().first += requests;
    by_load_.insert(std::move(entry));
  }
  loads_[target] += requests;
}

int RequestRouter::least_loaded(int in_turn) const {
  const auto [least, first] = *by_load_.begin();
  const auto next = by_load_.lower_bound({least, in_turn});
  return next != by_load_.end() && next->first == least ? next->second : first;
}

int RequestRouter::best_cached(int in_turn, const std::function<double(int)>& cached_share) const {
  // The load that a whole cached prompt makes up for. Without a bound, a prefix that all requests share would
  // draw them all to the first target that had it.
  constexpr double requests_a_prompt = 8;
  const auto count = static_cast<int>(loads_.size());
  int best = in_turn;
  double least = std::numeric_limits<double>::infinity();
  for (int step = 0; step < count; ++step) {
    const int target = (in_turn + step) % count;
    if (const double cost = loads_[target] - requests_a_prompt * cached_share(target); cost < least) {
      least = cost;
      best = target;
    }
  }
  return best;
}

} // namespace rackcast::workload
