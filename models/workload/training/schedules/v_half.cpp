#include "models/workload/training/pass_list.h"

namespace rackcast::workload {
namespace {

PassSequence v_half_passes(const TrainLayout& layout, int stage) {
  // A pass follows its neighbour's by two slots on the way down, and by one on the way up. The pause before
  // the backward passes keeps two passes from falling in one slot.
  const int trip = 3 * layout.pp - 1;
  const int back = trip + (layout.pp % 2 == 0 ? 3 : 0);
  return repeat_building_block(layout, stage,
                               {2 * stage, trip - 1 - stage, back + 2 * stage, back + trip - stage});
}

} // namespace

/// V-Half (Qi et al., 2024): about half of 1F1B's activations, and half of its bubble.
PipelineSchedule v_half_schedule() {
  return {.name = "v_half",
          .passes = v_half_passes,
          .stage_of = v_shaped_stage,
          .splits_backward = true,
          .overlaps_steps = true,
          .virtual_stages = 2,
          .other_name = "v-half"};
}

} // namespace rackcast::workload
