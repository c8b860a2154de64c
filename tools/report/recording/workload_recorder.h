#pragma once

#include "models/workload/graph/watcher.h"
#include "models/workload/shortcuts/symmetry.h"
#include "tools/report/recording/activity_row.h"
#include "tools/report/recording/critical_path.h"
#include "tools/report/recording/span_log.h"

#include <unordered_map>

namespace rackcast::report {

/// Records what is asked of one workload: some ranks in full, some in outline, and the critical path. Its
/// public functions take and give ranks of the whole rank map, whatever folding runs in their place.
class WorkloadRecorder final : public workload::ExecutorWatcher {
public:
  /// All must outlive it. `folded` may be null.
  WorkloadRecorder(const workload::Script& script, const workload::RankMap& rank_map,
                   const workload::FoldedRanks* folded, const Engine& engine);

  /// Before the run.
  void keep_spans(workload::RankId rank);
  void keep_activity(workload::RankId rank, std::size_t most_slices);
  void keep_critical_path() { critical_.emplace(script_, running_); }

  /// After the run.
  [[nodiscard]] const workload::Script& script() const { return script_; }
  [[nodiscard]] const workload::RankMap& rank_map() const { return rank_map_; }
  [[nodiscard]] const workload::Program& program(workload::RankId rank) const {
    return script_.programs[rank_map_.ranks()[rank].program];
  }
  [[nodiscard]] const SpanLog& spans(workload::RankId rank) const { return *kept_[running_rank(rank)].spans; }
  [[nodiscard]] const ActivityRow& activity(workload::RankId rank) const {
    return *kept_[running_rank(rank)].activity;
  }
  [[nodiscard]] const workload::ByAccount<Time>& critical_times() const { return critical_->times(); }
  /// A leg names the first of the ranks that are alike.
  [[nodiscard]] std::vector<CriticalPath::Leg> critical_legs() const;
  /// How many ranks were simulated as this one, itself included.
  [[nodiscard]] std::int64_t ranks_alike(workload::RankId rank) const;

private:
  struct Kept {
    std::unique_ptr<SpanLog> spans;
    std::unique_ptr<ActivityRow> activity;
  };

  void on_start() override;
  void on_step(workload::RankId rank, std::int64_t step) override;
  void on_begin(workload::RankId rank, const workload::Op& op) override;
  void on_meeting(workload::GroupId group, workload::RankId last, const workload::Op& op) override;
  void on_end(workload::RankId rank, const workload::Op& op, Time started) override;
  void on_finish() override;
  workload::ExecutorWatcher& on_new_timing(const workload::SegmentTiming& timing,
                                           const workload::Segment& segment, const workload::Script& script,
                                           const workload::RankMap& rank_map, const Engine& engine) override;
  void on_held(std::span<const workload::RankId> ranks, workload::Account account) override;
  void on_timing_part(std::span<const workload::RankId> ranks, const workload::SegmentTiming& timing,
                      workload::SegmentTiming::Point from, workload::SegmentTiming::Point to) override;

  [[nodiscard]] workload::RankId running_rank(workload::RankId rank) const {
    return folded_ == nullptr ? rank : folded_->rank_of[rank];
  }
  /// The operation of the real script that one of a timing's excerpt stands for.
  [[nodiscard]] const workload::Op& lasting(const workload::Op& op) const;
  void stand_still(workload::RankId rank, workload::Account account);

  const workload::Script& script_;
  const workload::RankMap& rank_map_;
  const workload::FoldedRanks* folded_;
  const workload::RankMap& running_;
  const Engine& engine_;
  /// By running rank.
  std::vector<Kept> kept_;
  bool any_spans_ = false;
  std::optional<CriticalPath> critical_;
  /// A timing's first rank stands for its clique, as it does in the accounts. Once a timing is made, its
  /// script, rank map and engine are gone, and only its spans and `timing_times_` may be read.
  std::unordered_map<const workload::SegmentTiming*, std::unique_ptr<WorkloadRecorder>> timings_;
  /// In the recorder of a timing: its segment, and its own critical path.
  const workload::Segment* segment_ = nullptr;
  workload::ByAccount<Time> timing_times_{};
};

} // namespace rackcast::report
