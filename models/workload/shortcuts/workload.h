#pragma once

#include "models/network/traffic_ledger.h"
#include "models/workload/shortcuts/segment_reuse.h"
#include "models/workload/shortcuts/symmetry.h"

namespace rackcast::workload {

/// A script and its rank map, run with whatever shortcuts are safe, and reported as if run in full.
class Workload {
public:
  /// The rank map's groups have their plans. `exact` turns the shortcuts off.
  Workload(Script script, RankMap rank_map, const Environment& environment, bool exact);
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;

  /// Runs the script `times` over. Each run starts when the last rank has ended the one before.
  void start(Callback done, int times = 1);
  [[nodiscard]] double progress() const;
  [[nodiscard]] std::string waiting_for() const;

  /// After the last run. A rank's accounts are for all runs, and their mean is for one rank and one run.
  [[nodiscard]] const std::vector<Time>& run_times() const { return run_times_; }
  [[nodiscard]] const ByAccount<Time>& accounts(RankId rank) const;
  [[nodiscard]] ByAccount<double> mean_seconds() const;
  /// Call it once.
  void enter_traffic(network::TrafficLedger& ledger);

private:
  [[nodiscard]] const RankMap& running_ranks() const { return folded_ ? folded_->rank_map : rank_map_; }
  void begin_run();
  void on_run_end();

  Script script_;
  RankMap rank_map_;
  Environment environment_;
  std::optional<FoldedRanks> folded_;
  Executor executor_;
  std::optional<SegmentReuse> reuse_;
  Callback done_;
  int times_ = 1;
  Time run_began_;
  std::vector<Time> run_times_;
};

} // namespace rackcast::workload
