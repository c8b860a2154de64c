#pragma once

#include "models/workload/serving/load_order.h"

#include <cstdint>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

namespace rackcast::workload {

/// Which of a router's targets have each block of a prompt in a cache, so that the router need not ask them
/// all. A cache that has a block has all those before it.
class PrefixDirectory {
public:
  explicit PrefixDirectory(int targets) : loads_(targets) {}

  /// One of the target's caches has gained or lost the block with this key.
  void add(std::uint64_t block, int target);
  void remove(std::uint64_t block, int target);
  void set_load(int target, int load);

  /// For each length to which some target has cached the prompt of `blocks`: the least loaded of those that
  /// have at least so much, as LoadOrder::least() chooses.
  std::vector<int> least_loaded_holders(std::span<const std::uint64_t> blocks, int in_turn);

private:
  struct Holder {
    int caches = 0;
    /// As it stands in `by_load`.
    int load = 0;
  };
  /// A target holds many blocks, so a block's order catches up with the loads only when it is asked for.
  struct Holders {
    std::map<int, Holder> by_target;
    LoadOrder by_load;
    std::size_t changes_seen = 0;
  };

  [[nodiscard]] std::size_t changes() const { return forgotten_changes_ + changed_.size(); }
  void catch_up(Holders& holders) const;

  std::vector<int> loads_;
  std::unordered_map<std::uint64_t, Holders> blocks_;
  /// The targets of the latest changes of load, at least as many as there are targets.
  std::vector<int> changed_;
  std::size_t forgotten_changes_ = 0;
};

} // namespace rackcast::workload
