#include "models/collective/algorithms/stages.h"

#include <algorithm>

namespace rackcast::collective {
namespace {

std::vector<Schedule> tree_schedules(const Layout& layout, CollectiveOp /*op*/) {
  std::vector<Schedule> schedules;
  for (int rail = 0; rail < layout.rails; ++rail) {
    for (int tree = 0; tree < (layout.spans_fabric() ? 2 : 1); ++tree) {
      schedules.push_back(chained_all_reduce(layout, rail, tree_stage(layout, tree == 1)));
    }
  }
  return schedules;
}

double expected_tree_latency(const TunedCall& call) {
  const Layout& layout = call.layout;
  // All but 2.18 of the older releases charge every hop of Simple for a whole chunk.
  const bool recent = layout.release.since(23);
  const bool whole_chunks = !recent && layout.release.minor != 18;
  const catalog::ByProtocol<double> base{6.8, 14, recent ? 8.4 : 0};
  const catalog::ByProtocol<double> local_hop{layout.on_nvlink ? 0.6 : 1, layout.on_nvlink ? 1.25 : 1.9,
                                              whole_chunks ? 28.0 : 4};
  const catalog::ByProtocol<double> fabric_hop{5, 8.5, whole_chunks ? 28.0 : 14};
  const int local_hops = layout.ranks / layout.nodes() - 1;
  return base[call.protocol] +
         2 * (local_hops * local_hop[call.protocol] + call.tree_levels() * fabric_hop[call.protocol]);
}

double expected_tree_rate(const TunedCall& call) {
  const Layout& layout = call.layout;
  const Graphs& graphs = layout.graphs;
  const double link = layout.nodes() <= 2 ? graphs.tree_local_rate : graphs.tree_fabric_rate;
  double rate = graphs.rings * std::min(0.92 * link, call.limit(layout.tuner->tree_limit));
  if (call.protocol == catalog::Protocol::ll) {
    rate = std::min(rate / 3.8, call.limit(layout.tuner->ll_limit));
  } else if (call.protocol == catalog::Protocol::ll128) {
    rate = std::min(rate * (layout.spans_fabric() ? 120.0 / 128 : 7.0 / 9),
                    graphs.rings * call.limit(layout.tuner->tree_ll128_limit));
  }
  return rate * (graphs.balanced_trees ? 1 : 0.85) * call.tree_sag();
}

double tree_estimate(const TunedCall& call) {
  return expected_tree_latency(call) * microsecond + 2 * call.bytes / expected_tree_rate(call);
}

double tree_chunk(const TunedCall& call, int channels) {
  if (call.protocol != catalog::Protocol::ll128) {
    return call.slot_bytes();
  }
  const double ranks = call.layout.ranks_per_node();
  const double depth = (1 + call.tree_levels() + 0.1 * ranks) / ranks;
  return halved_chunk(call.slot_bytes(), call.bytes / channels,
                      {{64 * depth, 128 << 10}, {16 * depth, 32 << 10}});
}

} // namespace

/// A chain inside each domain, and a double binary tree between them.
Algorithm tree_algorithm() {
  return {.name = "tree",
          .nccl_name = "Tree",
          .ops = {CollectiveOp::all_reduce},
          .schedules = tree_schedules,
          .estimate = tree_estimate,
          .chunk = tree_chunk,
          .low_latency = true,
          .tree = true};
}

} // namespace rackcast::collective
