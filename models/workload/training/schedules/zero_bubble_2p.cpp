#include "models/workload/training/pass_list.h"

#include <algorithm>

namespace rackcast::workload {
namespace {

PassSequence zero_bubble_2p_passes(const TrainLayout& layout, int stage) {
  // Each stage has two micro-batches fewer in flight than the one before, and gives their memory to deferred
  // weight gradients. Four of those fill the time of a forward and an input-gradient pass of twice their
  // length; more gain nothing.
  const auto deferred = static_cast<int>(std::min(2 / layout.deferred_share, 4.0) * stage);
  PassList list{layout};
  for (int later = stage + 1; later < layout.pp; ++later) {
    list.forward();
    list.forward();
  }
  for (int turn = 0; turn < list.micro_batches(); ++turn) {
    list.forward();
    list.input_gradient();
    if (list.deferred() > deferred) {
      list.weight_gradient();
    }
  }
  return list.finish(3);
}

} // namespace

/// ZB-2p (Qi et al., 2023): twice 1F1B's activations, so that forward passes fill the wait for the first
/// gradient, and weight gradients the wait for the next step.
PipelineSchedule zero_bubble_2p_schedule() {
  return {.name = "zero_bubble_2p",
          .passes = zero_bubble_2p_passes,
          .splits_backward = true,
          .overlaps_steps = true,
          .virtual_stages = 1,
          .other_name = "zb-2p"};
}

} // namespace rackcast::workload
