#pragma once

#include <set>
#include <utility>

namespace rackcast::workload {

/// A router's targets, or some of them, in order of load.
class LoadOrder {
public:
  void add(int target, int load) { entries_.emplace(load, target); }
  void remove(int target, int load) { entries_.erase({load, target}); }
  void change(int target, int from, int to) {
    auto entry = entries_.extract({from, target});
    entry.value().first = to;
    entries_.insert(std::move(entry));
  }

  /// Of the least loaded, the first from `in_turn` on, and round again. There must be one.
  [[nodiscard]] int least(int in_turn) const {
    const auto [least, first] = *entries_.begin();
    const auto next = entries_.lower_bound({least, in_turn});
    return next != entries_.end() && next->first == least ? next->second : first;
  }

private:
  std::set<std::pair<int, int>> entries_;
};

} // namespace rackcast::workload
