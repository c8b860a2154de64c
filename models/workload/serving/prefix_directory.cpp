#include "models/workload/serving/prefix_directory.h"

namespace rackcast::workload {

void PrefixDirectory::add(std::uint64_t block, int target) {
  Holders& holders = blocks_.try_emplace(block, Holders{.changes_seen = changes()}).first->second;
  if (Holder& holder = holders.by_target[target]; holder.caches++ == 0) {
    holder.load = loads_[target];
    holders.by_load.add(target, holder.load);
  }
}

void PrefixDirectory::remove(std::uint64_t block, int target) {
  Holders& holders = blocks_.at(block);
  if (Holder& holder = holders.by_target.at(target); --holder.caches == 0) {
    holders.by_load.remove(target, holder.load);
    holders.by_target.erase(target);
  }
  if (holders.by_target.empty()) {
    blocks_.erase(block);
  }
}

void PrefixDirectory::set_load(int target, int load) {
  loads_[target] = load;
  if (changed_.size() == 2 * loads_.size()) {
    changed_.erase(changed_.begin(), changed_.begin() + std::ssize(loads_));
    forgotten_changes_ += loads_.size();
  }
  changed_.push_back(target);
}

void PrefixDirectory::catch_up(Holders& holders) const {
  const auto update = [&](int target, Holder& holder) {
    if (holder.load != loads_[target]) {
      holders.by_load.change(target, holder.load, loads_[target]);
      holder.load = loads_[target];
    }
  };
  const std::size_t missed = changes() - std::exchange(holders.changes_seen, changes());
  if (missed >= holders.by_target.size()) {
    for (auto& [target, holder] : holders.by_target) {
      update(target, holder);
    }
    return;
  }
  for (const int target : std::span{changed_}.last(missed)) {
    if (const auto found = holders.by_target.find(target); found != holders.by_target.end()) {
      update(target, found->second);
    }
  }
}

std::vector<int> PrefixDirectory::least_loaded_holders(std::span<const std::uint64_t> blocks, int in_turn) {
  std::vector<Holders*> cached;
  for (const std::uint64_t block : blocks) {
    const auto found = blocks_.find(block);
    if (found == blocks_.end()) {
      break;
    }
    // As many holders as the block before has are the same ones.
    if (cached.empty() || found->second.by_target.size() < cached.back()->by_target.size()) {
      cached.push_back(&found->second);
    }
  }
  std::vector<int> targets;
  targets.reserve(cached.size());
  for (Holders* holders : cached) {
    catch_up(*holders);
    targets.push_back(holders->by_load.least(in_turn));
  }
  return targets;
}

} // namespace rackcast::workload
