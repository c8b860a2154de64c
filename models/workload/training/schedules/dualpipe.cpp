#include "models/workload/training/pass_list.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::workload {
namespace {

void check_dualpipe(const TrainLayout& layout) {
  if (layout.pp % 2 != 0) {
    throw BadSetting("parallel.pp",
                     fmt::format("dualpipe mirrors its stages in pairs, so pp must be even; try {} or {}",
                                 layout.pp - 1, layout.pp + 1));
  }
  if (layout.micro_batches % 2 != 0 || layout.micro_batches < 2 * layout.pp) {
    const int enough = std::max(2 * layout.pp, layout.micro_batches + 1);
    throw BadSetting("global_batch",
                     fmt::format("dualpipe needs an even number of micro-batches, at least 2 x pp, and "
                                 "has {}; try {}",
                                 layout.micro_batches,
                                 std::int64_t{enough} * layout.rounds * layout.micro_batch * layout.dp));
  }
}

/// A stage's chunk 0 gets its micro-batches from the nearer end of the pipeline, and chunk 1 from the other.
PassSequence dualpipe_passes(const TrainLayout& layout, int stage) {
  check_dualpipe(layout);
  PassList list{layout};
  // The stages between this one and the nearer end, and between it and the middle.
  const int outer = std::min(stage, layout.pp - 1 - stage);
  const int inner = layout.pp / 2 - 1 - outer;
  for (int turn = 0; turn < 2 * inner; ++turn) {
    list.forward(0);
  }
  for (int turn = 0; turn <= outer; ++turn) {
    list.forward(0);
    list.forward(1);
  }
  for (int turn = 0; turn < inner; ++turn) {
    list.input_gradient(1);
    list.weight_gradient();
    list.forward(1);
  }
  for (int turn = layout.pp - 1 - outer; turn < list.micro_batches(); ++turn) {
    // In the middle, the first forward pass need not wait for the first gradient.
    if (inner == 0 && turn == layout.pp - 1 - outer) {
      list.forward(0);
      list.backward(1);
    } else {
      list.pair(0, 1);
    }
    list.pair(1, 0);
  }
  for (int turn = 0; turn < inner; ++turn) {
    list.backward(1);
    list.pair(1, 0);
  }
  // The chunks take turns, and the later half of these passes defer their weight gradients.
  for (int turn = 0; turn < 2 * (outer + 1); ++turn) {
    turn <= outer ? list.backward(1 - turn % 2) : list.input_gradient(1 - turn % 2);
  }
  for (int turn = 0; turn < inner; ++turn) {
    list.weight_gradient();
    list.input_gradient(0);
  }
  return list.finish(4);
}

} // namespace

/// DualPipe (DeepSeek-AI, 2024): half the micro-batches enter at each end, and each forward pass of the
/// steady state is paired with a backward one.
PipelineSchedule dualpipe_schedule() {
  return {.name = "dualpipe",
          .passes = dualpipe_passes,
          .splits_backward = true,
          .mirrored = true,
          .pairing = Pairing::always,
          .virtual_stages = 1};
}

} // namespace rackcast::workload
