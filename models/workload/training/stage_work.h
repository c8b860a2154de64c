#pragma once

#include "models/workload/training/model_units.h"
#include "models/workload/training/stage_program.h"

namespace rackcast::workload {

/// Whether a stage receives its next input while it computes.
bool receives_ahead(const TrainConfig& config, const TrainLayout& layout);

/// A stage's share of the model, with its data-parallel traffic and its optimizer step.
/// Micro-batches run `models` in turn, which differ only in their experts' loads.
StageWork write_stage_work(const OpMaker& ops, std::span<const ModelUnits> models, int stage);
inline StageWork write_stage_work(const OpMaker& ops, const ModelUnits& model, int stage) {
  return write_stage_work(ops, {&model, 1}, stage);
}

} // namespace rackcast::workload
