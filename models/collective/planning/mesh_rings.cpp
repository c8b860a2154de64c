#include "models/collective/planning/graph_search.h"

#include <algorithm>
#include <numeric>

namespace rackcast::collective {
namespace {

/// Depth first, one GPU at a time, trying the neighbour with the most free links first.
class RingSearch {
public:
  explicit RingSearch(LinkCounts links) : free_(std::move(links)) {
    for (const std::vector<int>& row : free_) {
      most_rings_ = std::min(most_rings_, std::accumulate(row.begin(), row.end(), std::size_t{0}));
    }
  }

  std::vector<std::vector<int>> run() {
    std::vector<int> ring{0};
    extend(ring);
    return best_;
  }

private:
  [[nodiscard]] bool finished() const { return best_.size() == most_rings_ || steps_left_ <= 0; }

  void extend(std::vector<int>& ring) {
    std::vector<int>& out = free_[ring.back()];
    if (ring.size() == free_.size()) {
      if (out[0] > 0) {
        --out[0];
        close(ring);
        ++out[0];
      }
      return;
    }
    std::vector<int> order(free_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&out](int gpu) { return out[gpu]; });
    for (const int next : order) {
      if (out[next] > 0 && !finished() && std::ranges::find(ring, next) == ring.end()) {
        --steps_left_;
        --out[next];
        ring.push_back(next);
        extend(ring);
        ring.pop_back();
        ++out[next];
      }
    }
  }

  void close(const std::vector<int>& ring) {
    rings_.push_back(ring);
    if (rings_.size() > best_.size()) {
      best_ = rings_;
    }
    std::vector<int> next{0};
    extend(next);
    rings_.pop_back();
  }

  LinkCounts free_;
  std::size_t most_rings_ = max_rails;
  int steps_left_ = 20'000;
  std::vector<std::vector<int>> rings_;
  std::vector<std::vector<int>> best_;
};

} // namespace

std::vector<std::vector<int>> disjoint_rings(LinkCounts links) {
  return RingSearch{std::move(links)}.run();
}

} // namespace rackcast::collective
