#include "models/workload/training/schedule_choice.h"

#include <fmt/core.h>

namespace rackcast::workload {
namespace {

void resolve_virtual_stages(TrainLayout& layout) {
  const PipelineSchedule& schedule = layout.schedule;
  if (schedule.virtual_stages == 0) {
    return;
  }
  if (layout.pp == 1) {
    throw BadSetting("parallel.schedule",
                     fmt::format("{} needs a pipeline; raise pp, or remove schedule", schedule.name));
  }
  if (layout.virtual_stages != 1 && layout.virtual_stages != schedule.virtual_stages) {
    throw BadSetting("parallel.virtual_stages",
                     fmt::format("{} places its chunks itself; remove virtual_stages, or use schedule 1f1b",
                                 schedule.name));
  }
  layout.virtual_stages = schedule.virtual_stages;
}

void resolve_pairing(const TrainConfig& config, TrainLayout& layout, Warnings& warnings) {
  layout.paired = config.experts.overlap || layout.schedule.pairing == Pairing::always;
  if (!config.experts.overlap) {
    return;
  }
  if (layout.ep == 1) {
    throw BadSetting("experts.overlap",
                     "with ep 1 there is no exchange to hide; raise ep, or remove overlap");
  }
  if (layout.schedule.pairing == Pairing::never) {
    throw BadSetting("experts.overlap",
                     fmt::format("schedule {} pairs no passes; use 1f1b or dualpipe, or remove overlap",
                                 layout.schedule.name));
  }
  if (layout.schedule.pairing == Pairing::always) {
    return;
  }
  if (layout.pp > 1 && layout.virtual_stages == 1) {
    warnings.add("experts.overlap is simulated, but in a pipeline Megatron needs virtual_stages for it");
  }
  if (config.recompute == Recompute::full) {
    warnings.add("experts.overlap is simulated, but Megatron refuses it with full recomputation");
  }
}

/// As in the zero-bubble papers: a token keeps 34 bytes for each element of its width and 5 for each score
/// that is stored, and the weights' gradients need 32 of the former.
double estimate_deferred_share(const TrainConfig& config, const TrainLayout& layout) {
  if (config.attention.fused || config.recompute != Recompute::none) {
    return 1;
  }
  const double width = config.model.hidden;
  const double score_bytes = config.model.dropout ? 5 : 2;
  return 32 * width / (34 * width + score_bytes * config.model.heads * layout.seq_len);
}

} // namespace

void resolve_schedule(const TrainConfig& config, TrainLayout& layout, Warnings& warnings) {
  resolve_virtual_stages(layout);
  resolve_pairing(config, layout, warnings);
  layout.rounds = config.parallel.pipeline_rounds;
  if (layout.pp == 1 && layout.rounds > 1) {
    throw BadSetting("parallel.pipeline_rounds",
                     "rounds need a pipeline; raise pp, or remove pipeline_rounds");
  }
  if (layout.schedule.overlaps_steps) {
    layout.deferred_share = estimate_deferred_share(config, layout);
  }
}

} // namespace rackcast::workload
