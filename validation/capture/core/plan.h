#pragma once

#include "core/groups.h"
#include "core/options.h"

namespace rackcast::capture {

/// Every group of the wave runs every case.
struct Round {
  Wave wave;
  Cases cases;
};

/// The work behind one table.
struct Stage {
  Table table;
  std::vector<Round> rounds;
};

struct LeftOut {
  Table table;
  std::string what;
  std::string reason;
};

struct Plan {
  std::vector<Stage> stages;
  std::vector<LeftOut> left_out;
  /// Whether NCCL must be kept off the NVLinks between hosts.
  bool forbids_mnnvl = false;
};

/// `free_bytes` is the least free memory of any GPU, so that all of them run the same cases.
Plan make_plan(const Options& options, const std::vector<Gpu>& gpus, std::int64_t free_bytes);
double estimated_seconds(const Plan& plan);
/// Each case on a line, with the time for each table.
std::string describe(const Plan& plan);

} // namespace rackcast::capture
