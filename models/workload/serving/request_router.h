#pragma once

#include "models/workload/serving/config.h"
#include "models/workload/serving/prefix_directory.h"

#include <functional>

namespace rackcast::workload {

/// Chooses among replicas, or among a replica's groups. A target's load is the requests that it has been
/// given and has not finished with. Targets that are equally good take turns.
class RequestRouter {
public:
  /// Under `cache_aware` it asks every target about every prompt, unless it `keeps_directory`.
  RequestRouter(int targets, RequestRouting policy, bool keeps_directory = false);

  /// Null unless it keeps one. The targets' caches must enter their blocks in it.
  [[nodiscard]] PrefixDirectory* directory() { return directory_ ? &*directory_ : nullptr; }
  /// `cached_share` tells how much of the prompt a target has cached. Only `cache_aware` asks, and only a
  /// directory needs the keys of the prompt's `blocks`.
  int choose(const std::function<double(int)>& cached_share, std::span<const std::uint64_t> blocks = {});
  void add_load(int target, int requests);

private:
  [[nodiscard]] bool orders_by_load() const { return policy_ == RequestRouting::least_loaded || directory_; }
  int best_cached(int in_turn, const std::function<double(int)>& cached_share,
                  std::span<const std::uint64_t> blocks);

  RequestRouting policy_;
  std::vector<int> loads_;
  std::optional<PrefixDirectory> directory_;
  LoadOrder by_load_;
  int last_ = -1;
};

} // namespace rackcast::workload
