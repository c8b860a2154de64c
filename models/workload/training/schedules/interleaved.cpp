#include "models/workload/training/layout.h"

namespace rackcast::workload {
namespace {

PassSequence interleaved_passes(const TrainLayout& layout, int stage) {
  if (layout.virtual_stages == 1) {
    throw BadSetting("parallel.schedule",
                     "interleaved needs several chunks on a stage; raise virtual_stages, or use 1f1b");
  }
  return one_f_one_b_schedule().passes(layout, stage);
}

} // namespace

/// The usual name of 1F1B with virtual stages.
PipelineSchedule interleaved_schedule() {
  return {.name = "interleaved", .passes = interleaved_passes, .pairing = Pairing::on_request};
}

} // namespace rackcast::workload
