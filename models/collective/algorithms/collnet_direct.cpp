#include "models/collective/algorithms/stages.h"

#include <algorithm>

namespace rackcast::collective {
namespace {

Fitness direct_fitness(const Layout& layout, CollectiveOp op) {
  Fitness fitness = collnet_fitness(layout);
  fitness.by_default &= layout.has_nvswitch && layout.release.since(op == CollectiveOp::all_reduce ? 9 : 20);
  return op == CollectiveOp::all_reduce ? fitness : with_rail_for_each_rank(fitness, layout);
}

/// Each rank reduces one block straight to each head, and gets it back from there.
Schedule direct_all_reduce(const Layout& layout) {
  Schedule schedule{.ranks = layout.ranks, .blocks = head_blocks(layout)};
  for (int block = 0; block < schedule.blocks; ++block) {
    for (const Domain& domain : layout.domains) {
      const int head = head_of_block(layout, domain, block);
      for (const int rank : domain.ranks) {
        if (rank != head) {
          add_round_trip(schedule, {rank, head, 0, {block, 1}, Combine::reduce}, fabric_down_phase + 1);
        }
      }
    }
    if (layout.spans_fabric()) {
      sharp_stage(layout)(schedule, block, block);
    }
  }
  schedule.sort_by_phase();
  return schedule;
}

std::vector<Schedule> direct_schedules(const Layout& layout, CollectiveOp op) {
  return op == CollectiveOp::all_reduce
             ? std::vector{direct_all_reduce(layout)}
             : on_each_own_nic(gather_by_rails(layout, op, LocalStage::direct), layout);
}

double direct_estimate(const TunedCall& call) {
  const Layout& layout = call.layout;
  const Graphs& graphs = layout.graphs;
  const int peers = layout.ranks / layout.nodes() - 1;
  const double latency = (2 * (std::min(peers, 1) * 3.7 + peers * 0.4) + 31) * microsecond;
  const double nics = graphs.heads * graphs.head_fabric_rate;
  if (call.op != CollectiveOp::all_reduce) {
    return latency + call.bytes / (0.9 * nics);
  }
  // It is at full speed only with a NIC for each GPU, and NCCL expects less of it from Hopper on.
  const double sharing = (layout.ranks_per_node() / graphs.heads + 1) / 2;
  return latency + 2 * call.bytes * sharing / (nics * (layout.nvswitch_reduces ? 0.85 : 1));
}

double direct_chunk(const TunedCall& call, int channels) {
  const int heads = call.layout.graphs.heads;
  const double depth = heads == 1 ? 1 : 2;
  return halved_chunk(call.slot_bytes(), call.bytes / channels / heads,
                      {{64 * depth, 128 << 10}, {8 * depth, 32 << 10}});
}

} // namespace

/// NCCL's CollNet Direct: every GPU beside a NIC takes a part straight from its neighbours, and hands it to
/// the InfiniBand switches.
Algorithm collnet_direct_algorithm() {
  using enum CollectiveOp;
  return {.name = "collnet_direct",
          .nccl_name = "CollNetDirect",
          .ops = {all_reduce, all_gather, reduce_scatter},
          .schedules = direct_schedules,
          .fitness = direct_fitness,
          .estimate = direct_estimate,
          .chunk = direct_chunk};
}

} // namespace rackcast::collective
