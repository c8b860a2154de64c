#pragma once

#include "models/workload/training/model_units.h"
#include "tools/plan/layout_space.h"
#include "tools/plan/uncontended_runs.h"

#include <map>

namespace rackcast::plan {

/// A time that a layout's step cannot beat.
struct BoundedLayout {
  double seconds;
  LayoutChoice choice;

  auto operator<=>(const BoundedLayout&) const = default;
};

/// Lower bounds on step time, from runs of the executor. Each is closer and dearer than the one before. All
/// throw BadSetting for a layout that cannot run.
class StepBounds {
public:
  /// Both must outlive it.
  StepBounds(const LayoutProblem& problem, const LayoutSpace& space)
      : problem_(problem), space_(space), gpu_(problem.gpu()),
        runs_(problem.topology(), gpu_, problem.nccl()), config_(problem.config()),
        layer_config_(problem.config()) {}

  /// For all of a shape's layouts: its kernels, divided evenly among the stages.
  double of_shape(const LayoutChoice& shape);
  /// For each of them: with the layers' collectives, the busiest stage, and the pipeline's fill and drain.
  std::vector<BoundedLayout> of_layouts(const LayoutChoice& shape);
  /// The first stage's passes, with the collectives that ZeRO puts in each. Zero if it puts none there, or
  /// if the passes are paired.
  double of_sharded_passes(const LayoutChoice& choice);
  /// One rank of each stage through the whole schedule, with every collective but no contention.
  double of_schedule(const LayoutChoice& choice);

  /// The bytes on the fullest GPU or, if those on one of the end stages are over `limit`, those.
  /// of_layouts() has been called for its shape.
  double memory(const LayoutChoice& choice, double limit);

private:
  /// By stage: the communicators of the stage's first rank.
  using StageGroups = std::vector<RankCommunicators>;
  const StageGroups& groups_of(const workload::TrainConfig& config, const workload::TrainLayout& layout);
  workload::TrainLayout resolve(const LayoutChoice& choice);
  /// The layout of a choice's pp and virtual stages, for its chunks only. It may be null for a choice that
  /// cannot run, which memory() then refuses.
  const workload::TrainLayout* chunks_of(const LayoutChoice& choice);
  /// The default of expert_tp depends on the size of a stage, so a shape can have layers of two kinds.
  std::map<int, std::vector<LayoutChoice>> grids_by_expert_tp(const LayoutChoice& shape);
  void bound_grids(const LayoutChoice& shape, int expert_tp, std::span<const LayoutChoice> grids,
                   std::vector<BoundedLayout>& layouts);

  const LayoutProblem& problem_;
  const LayoutSpace& space_;
  const GpuSpec& gpu_;
  UncontendedRuns runs_;
  /// Those of the layout and of the shape in hand.
  workload::TrainConfig config_;
  workload::TrainConfig layer_config_;
  /// By a hash of the settings that decide them.
  std::unordered_map<std::uint64_t, StageGroups> groups_;
  std::unordered_map<std::uint64_t, workload::TrainLayout> chunks_;
  /// For their sizes only.
  std::unordered_map<std::uint64_t, workload::ModelUnits> units_;
};

} // namespace rackcast::plan
