#include "models/workload/training/layout.h"

namespace rackcast::workload {
namespace {

PassSequence gpipe_passes(const TrainLayout& layout, int /*stage*/) {
  const Interleaving order{layout.virtual_stages, PipelineSchedule::round_size(layout)};
  const std::int64_t forwards = std::int64_t{layout.micro_batches} * order.chunks;
  const auto at = [=](std::int64_t position) {
    return position < forwards ? order.pass(PassKind::forward, position)
                               : order.pass(PassKind::backward, position - forwards);
  };
  return {.size = 2 * forwards, .at = at, .repeats_from = forwards, .round = order.round};
}

} // namespace

/// Every forward pass, then every backward pass (Huang et al., 2019).
PipelineSchedule gpipe_schedule() {
  return {.name = "gpipe", .passes = gpipe_passes};
}

} // namespace rackcast::workload
