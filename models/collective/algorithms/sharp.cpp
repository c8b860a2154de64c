#include "models/collective/algorithms/stages.h"

#include <algorithm>

namespace rackcast::collective {
namespace {

Fitness sharp_fitness(const Layout& layout, CollectiveOp /*op*/) {
  return collnet_fitness(layout);
}

double sharp_estimate(const TunedCall& call) {
  const Layout& layout = call.layout;
  const int local_hops = layout.ranks / layout.nodes() - 1;
  return (2 * local_hops * 2.8 + 30) * microsecond +
         2 * call.bytes / (layout.graphs.rings * layout.graphs.tree_local_rate);
}

double sharp_chunk(const TunedCall& call, int channels) {
  const double depth = call.layout.ranks_per_node();
  return halved_chunk(std::min<double>(call.slot_bytes(), 256 << 10), call.bytes / channels,
                      {{64 * depth, 128 << 10}, {8 * depth, 64 << 10}, {depth, 32 << 10}});
}

std::vector<Schedule> sharp_schedules(const Layout& layout, CollectiveOp /*op*/) {
  std::vector<Schedule> schedules;
  schedules.reserve(layout.rails);
  for (int rail = 0; rail < layout.rails; ++rail) {
    schedules.push_back(chained_all_reduce(layout, rail, sharp_stage(layout)));
  }
  return schedules;
}

} // namespace

/// NCCL's CollNet chain: a chain inside each domain, whose head hands over to the InfiniBand switches.
Algorithm sharp_algorithm() {
  return {.name = "sharp",
          .nccl_name = "CollNetChain",
          .ops = {CollectiveOp::all_reduce},
          .schedules = sharp_schedules,
          .fitness = sharp_fitness,
          .estimate = sharp_estimate,
          .chunk = sharp_chunk};
}

} // namespace rackcast::collective
