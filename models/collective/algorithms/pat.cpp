#include "models/collective/algorithm.h"

#include <algorithm>
#include <numeric>

namespace rackcast {
namespace {

/// An all-gather doubles the run of blocks that each rank holds at every step. A reduce-scatter is the same
/// run backwards.
Schedule pat_schedule(int ranks, int rail, CollectiveOp op) {
  Schedule schedule{.ranks = ranks, .blocks = ranks, .owners = std::vector<int>(ranks), .stepwise = true};
  std::iota(schedule.owners.begin(), schedule.owners.end(), 0);
  for (int held = 1, step = 0; held < ranks; held *= 2, ++step) {
    for (int rank = 0; rank < ranks; ++rank) {
      const int peer = (rank - held + ranks) % ranks;
      const BlockRange blocks{rank, std::min(held, ranks - held)};
      schedule.edges.push_back(op == CollectiveOp::all_gather
                                   ? Edge{rank, peer, step, blocks, Combine::copy, rail}
                                   : Edge{peer, rank, -step, blocks, Combine::reduce, rail});
    }
  }
  schedule.sort_by_phase();
  return schedule;
}

std::vector<Schedule> pat_schedules(const Layout& layout, CollectiveOp op) {
  std::vector<Schedule> schedules;
  for (int rail = 0; rail < (layout.one_rank_per_domain() ? layout.rails : 1); ++rail) {
    schedules.push_back(pat_schedule(layout.ranks, rail, op));
  }
  return schedules;
}

Fitness pat_fitness(const Layout& layout) {
  return {.by_default = layout.one_rank_per_domain() && layout.ranks > 2};
}

} // namespace

/// Parallel aggregated trees: Bruck's algorithm, in a logarithmic number of steps.
Algorithm pat_algorithm() {
  return {.name = "pat",
          .ops = {CollectiveOp::all_gather, CollectiveOp::reduce_scatter},
          .schedules = pat_schedules,
          .fitness = pat_fitness,
          .inside_domains = Traffic::tree,
          .between_domains = Traffic::tree};
}

} // namespace rackcast
