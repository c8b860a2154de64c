#include "models/workload/training/layout.h"

#include <algorithm>

namespace rackcast::workload {
namespace {

PassSequence one_f_one_b_passes(const TrainLayout& layout, int stage) {
  const Interleaving order{layout.virtual_stages, PipelineSchedule::round_size(layout)};
  const std::int64_t forwards = std::int64_t{layout.micro_batches} * order.chunks;
  const std::int64_t later_stages = layout.pp - stage - 1;
  // A pair needs both its inputs at its start, so it stays one pass further ahead.
  const bool plain = order.chunks == 1 && !layout.paired;
  const std::int64_t warm_up =
      std::min(forwards, plain ? later_stages
                               : 2 * later_stages + std::int64_t{order.chunks - 1} * order.round +
                                     (layout.paired ? 1 : 0));
  const int partner = layout.paired ? 1 : 0;
  const auto at = [=](std::int64_t position) {
    if (position < warm_up) {
      return order.pass(PassKind::forward, position);
    }
    if (position >= 2 * forwards - warm_up) {
      return order.pass(PassKind::backward, position - forwards);
    }
    const std::int64_t steady = position - warm_up;
    Pass pass = steady % 2 == 0 ? order.pass(PassKind::forward, warm_up + steady / 2)
                                : order.pass(PassKind::backward, steady / 2);
    pass.partner = steady % 2 == 0 ? partner : -partner;
    return pass;
  };
  // After the warm-up the pattern repeats with each round of every chunk.
  return {.size = 2 * forwards,
          .at = at,
          .repeats_from = warm_up + 2 * std::int64_t{order.round} * order.chunks,
          .round = order.round,
          .batches_messages = plain};
}

} // namespace

/// Forward passes until the pipeline is full, then one forward and one backward in turn. Virtual stages
/// interleave (Narayanan et al., 2021).
PipelineSchedule one_f_one_b_schedule() {
  return {.name = "1f1b", .passes = one_f_one_b_passes, .pairing = Pairing::on_request};
}

} // namespace rackcast::workload
