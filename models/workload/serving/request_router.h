#pragma once

#include "models/workload/serving/config.h"

#include <functional>
#include <set>
#include <utility>
#include <vector>

namespace rackcast::workload {

/// Chooses among replicas, or among a replica's groups. A target's load is the requests that it has been
/// given and has not finished with. Targets that are equally good take turns.
class RequestRouter {
public:
  RequestRouter(int targets, RequestRouting policy);

  /// `cached_share` tells how much of the prompt a target has cached. Only `cache_aware` asks.
  int choose(const std::function<double(int)>& cached_share);
  void add_load(int target, int requests);

private:
  [[nodiscard]] int least_loaded(int in_turn) const;
  [[nodiscard]] int best_cached(int in_turn, const std::function<double(int)>& cached_share) const;

  RequestRouting policy_;
  std::vector<int> loads_;
  /// Each load with its target, only under `least_loaded`.
  std::set<std::pair<int, int>> by_load_;
  int last_ = -1;
};

} // namespace rackcast::workload
