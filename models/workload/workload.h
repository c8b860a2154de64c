#pragma once

#include "models/network/traffic_ledger.h"
#include "models/workload/stretch_reuse.h"
#include "models/workload/symmetry.h"

namespace rackcast {

/// A script and its cast, run with whatever shortcuts are safe, and reported as if run in full.
class Workload {
public:
  /// The cast's groups have their plans. `exact` turns the shortcuts off.
  Workload(Script script, Cast cast, const Environment& environment, bool exact);
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;

  void start(Callback done) { executor_.start(done); }
  [[nodiscard]] double progress() const { return executor_.progress(); }
  [[nodiscard]] std::string waiting_for() const;

  /// After the run.
  [[nodiscard]] const ByAccount<Time>& accounts(RankId rank) const;
  [[nodiscard]] ByAccount<double> mean_seconds() const;
  /// Call it once.
  void enter_traffic(TrafficLedger& ledger);

private:
  [[nodiscard]] const Cast& running_cast() const { return folded_ ? folded_->cast : cast_; }

  Script script_;
  Cast cast_;
  Environment environment_;
  std::optional<FoldedCast> folded_;
  Executor executor_;
  std::optional<StretchReuse> reuse_;
};

} // namespace rackcast
