#include "models/workload/training/pass_list.h"

namespace rackcast::workload {
namespace {

PassSequence zero_bubble_passes(const TrainLayout& layout, int stage) {
  PassList list{layout};
  for (int later = stage + 1; later < layout.pp; ++later) {
    list.forward();
  }
  for (int turn = 0; turn < list.micro_batches(); ++turn) {
    list.forward();
    list.input_gradient();
    if (list.deferred() > stage) {
      list.weight_gradient();
    }
  }
  return list.finish(3);
}

} // namespace

/// ZB-1p (Qi et al., 2023): 1F1B, but stage s defers s weight gradients. No stage holds more micro-batches
/// than 1F1B's first.
PipelineSchedule zero_bubble_schedule() {
  return {.name = "zero_bubble",
          .passes = zero_bubble_passes,
          .splits_backward = true,
          .virtual_stages = 1,
          .other_name = "zb-1p"};
}

} // namespace rackcast::workload
