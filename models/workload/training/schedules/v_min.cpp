#include "models/workload/training/pass_list.h"

namespace rackcast::workload {
namespace {

PassSequence v_min_passes(const TrainLayout& layout, int stage) {
  // Each pass follows its neighbour's at once. The pause before the backward passes keeps two passes from
  // falling in one slot.
  const int trip = 2 * layout.pp;
  const int back = trip + (layout.pp % 3 == 0 ? 2 : 0);
  return repeat_building_block(layout, stage,
                               {stage, trip - 1 - stage, back + stage, back + trip - 1 - stage});
}

} // namespace

/// V-Min (Qi et al., 2024): about a third of 1F1B's activations, and two thirds of its bubble. Passes of
/// unequal length add a bubble for every micro-batch.
PipelineSchedule v_min_schedule() {
  return {.name = "v_min",
          .passes = v_min_passes,
          .stage_of = v_shaped_stage,
          .splits_backward = true,
          .overlaps_steps = true,
          .virtual_stages = 2,
          .other_name = "v-min"};
}

} // namespace rackcast::workload
