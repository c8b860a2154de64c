#pragma once

#include "models/formats/logs/nccl_tests.h"
#include "models/workload/synthetic/rank_split.h"
#include "validation/rows/site.h"

namespace rackcast::validation {

/// What an nccl-tests run did, and on which GPUs, including what its log does not state outright.
struct LogLayout {
  /// As a row names it. For a program that is not modelled, the nearest collective.
  std::string op;
  /// Why `op` may not be what ran. Empty if it is.
  std::string doubt;
  /// In the group of rank 0, whose sizes the log prints.
  int ranks = 0;
  int nodes = 0;
  /// Of all groups together.
  int gpus_per_node = 0;
  /// In the order of their first ranks. None unless the banner lists every rank.
  std::vector<std::string> hosts;
  /// Of the GPUs, counted node by node, whatever order the launcher gave the ranks. Nothing for one group.
  std::optional<workload::RankSplit> split;
  int groups = 1;
  bool groups_are_equal = true;
  /// Each group's device, if each is the same one GPU of several nodes.
  std::vector<int> rails;
};

/// `run` has timings, and `site` may be null. Fails at `position` if they do not say, or if no row can.
LogLayout layout_of(const formats::NcclTestsRun& run, const Position& position, const Site* site);

} // namespace rackcast::validation
